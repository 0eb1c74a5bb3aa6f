package keyindex

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func awaitMerging(x *Index) {
	for a, _ := x.nextPair(); a != nil; a, _ = x.nextPair() {
		time.Sleep(time.Millisecond)
	}
}

func TestFindsWhatAMapFinds(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) uint64{
		"hashes":    (*rand.Rand).Uint64,
		"few keys":  func(r *rand.Rand) uint64 { return r.Uint64N(8) << 61 },
		"the least": func(r *rand.Rand) uint64 { return r.Uint64N(300) },
		"the most":  func(r *rand.Rand) uint64 { return math.MaxUint64 - r.Uint64N(300) },
	} {
		t.Run(name, func(t *testing.T) {
			random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
			x := New(dir)
			x.mostInMemory = 50
			model := map[uint64][]int64{}
			var keys []uint64
			for range 60 {
				entries := make([]Entry, 1+random.IntN(80))
				for i := range entries {
					e := Entry{Key: draw(random), Value: random.Int64N(500)}
					entries[i], keys, model[e.Key] = e, append(keys, e.Key), append(model[e.Key], e.Value)
				}
				testkit.OK(t, x.Add(entries))
				for range 20 {
					known, other := keys[random.IntN(len(keys))], draw(random)
					want := slices.Compact(slices.Sorted(slices.Values(slices.Concat(model[known], model[other]))))
					if got := x.Find([]uint64{known, other}); !slices.Equal(got, want) {
						t.Fatalf("%d and %d have %v, want %v", known, other, got, want)
					}
				}
			}
			awaitMerging(x)
			if len(x.lists) > 7 {
				t.Errorf("%d lists are left to search", len(x.lists))
			}
			testkit.OK(t, x.Close())
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("Close left %v", left)
			}
		})
	}
}

func TestAFailedAddLosesNothingEarlier(t *testing.T) {
	x := New(filepath.Join(t.TempDir(), "missing"))
	defer x.Close()
	x.mostInMemory = 1
	testkit.OK(t, x.Add([]Entry{{1, 10}}))
	testkit.OK(t, x.Add([]Entry{{2, 20}}))
	if x.Add([]Entry{{3, 30}, {4, 40}}) == nil {
		t.Error("a list was written to a missing folder")
	}
	if got := x.Find([]uint64{1, 2, 3}); !slices.Equal(got, []int64{10, 20}) {
		t.Errorf("found %v", got)
	}
}

// BenchmarkFind looks for one key that is not there, as most are not.
func BenchmarkFind(b *testing.B) {
	for _, size := range []int{100_000, 10_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			x := New(b.TempDir())
			defer x.Close()
			entries := make([]Entry, 10_000)
			for range size / len(entries) {
				for i := range entries {
					entries[i].Key = rand.Uint64()
				}
				testkit.OK(b, x.Add(entries))
				awaitMerging(x)
			}
			for b.Loop() {
				x.Find([]uint64{rand.Uint64()})
			}
		})
	}
}
