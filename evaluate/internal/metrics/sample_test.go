package metrics

import (
	"math/rand/v2"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
)

func TestASampleBoundsWhatIsLeftEvenAfterTheReviewerPicks(t *testing.T) {
	const size, benign, drawn, picked, trials = 1000, 300, 40, 150, 300
	r, misses := rand.New(rand.NewPCG(1, 1)), 0
	for range trials {
		var sample decided.Sample
		labels, chosen := map[int64]decided.Label{}, 0
		var leftBenign, left float32
		for i, n := range r.Perm(size) {
			key, truth := int64(n), decided.Harmful
			if n < benign {
				truth = decided.Benign
			}
			if i < drawn {
				sample.Drawn, labels[key] = append(sample.Drawn, key), truth
				continue
			}
			sample.Rest = append(sample.Rest, key)
			if truth == decided.Harmful && chosen < picked {
				labels[key], chosen = truth, chosen+1
			} else {
				leftBenign, left = leftBenign+truth.Mid, left+1
			}
		}
		Estimate(labels, []decided.Sample{sample}, 0.95)
		if b := labels[sample.Rest[len(sample.Rest)-1]]; !b.Sampled() {
			t.Fatal("no estimate was made")
		} else if truth := leftBenign / left; truth < b.Low || truth > b.High {
			misses++
		}
	}
	if misses > trials/20 {
		t.Errorf("the bounds missed %d times in %d", misses, trials)
	}
}

func TestAnUnfinishedSampleSaysNothing(t *testing.T) {
	labels := map[int64]decided.Label{1: decided.Harmful}
	awaited := Estimate(labels, []decided.Sample{{Drawn: []int64{1, 2}, Rest: []int64{3}}}, 0.95)
	if len(labels) != 1 || !awaited[2] {
		t.Error(labels, awaited)
	}
}

func TestSamplesOfOneGroupAddUp(t *testing.T) {
	const size, drawn = 1000, 20
	keys := make([]int64, size)
	for i := range keys {
		keys[i] = int64(i)
	}
	var samples []decided.Sample
	bound := float32(1)
	for n := drawn; n <= 5*drawn; n += drawn {
		samples = append(samples, decided.Sample{Drawn: keys[n-drawn : n], Rest: keys[n:]})
		labels := map[int64]decided.Label{}
		for _, key := range keys[:n] {
			labels[key] = decided.Harmful
		}
		Estimate(labels, samples, 0.95)
		rest := labels[size-1]
		if !rest.Sampled() || rest.High >= bound {
			t.Fatalf("after %d harmful calls, the bound on benign ones went from %v to %v", n, bound, rest.High)
		}
		bound = rest.High
	}
}
