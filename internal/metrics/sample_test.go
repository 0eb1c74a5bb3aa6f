package metrics

import (
	"math/rand/v2"
	"testing"
)

func TestASampleBoundsWhatIsLeftEvenAfterTheReviewerPicks(t *testing.T) {
	const size, benign, drawn, picked, trials = 1000, 300, 40, 150, 300
	r, misses := rand.New(rand.NewPCG(1, 1)), 0
	for range trials {
		var sample Sample
		beliefs, chosen := map[int64]Belief{}, 0
		var leftBenign, left float32
		for i, n := range r.Perm(size) {
			key, truth := int64(n), map[bool]Belief{true: Benign, false: Harmful}[n < benign]
			if i < drawn {
				sample.Drawn, beliefs[key] = append(sample.Drawn, key), truth
			} else if sample.Rest = append(sample.Rest, key); truth == Harmful && chosen < picked {
				beliefs[key], chosen = truth, chosen+1
			} else {
				leftBenign, left = leftBenign+truth.Mid, left+1
			}
		}
		Estimate(beliefs, []Sample{sample}, 0.95)
		if b := beliefs[sample.Rest[len(sample.Rest)-1]]; !b.Sampled() {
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
	beliefs := map[int64]Belief{1: Harmful}
	if awaited := Estimate(beliefs, []Sample{{Drawn: []int64{1, 2}, Rest: []int64{3}}}, 0.95); len(beliefs) != 1 || !awaited[2] {
		t.Error(beliefs, awaited)
	}
}
