package metrics

import (
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/internal/stats"
)

// Estimate adds to labels what each sample shows of the rest of its population, and returns
// the drawn calls that still need a label. A sample counts only once all of them have one,
// since a reviewer who skips some has picked. The samples share half of the risk. The nth gets
// 1/(n(n+1)) of that, which adds up to 1, so a reviewer may go on drawing until the verdict is settled.
// A cancelled draw has no calls but uses up its share, since a reviewer may cancel those that look bad.
func Estimate(labels map[int64]decided.Label, samples []decided.Sample, confidence float64) (awaited map[int64]bool) {
	awaited = map[int64]bool{}
	var finished []decided.Sample
	for i, sample := range samples {
		if len(sample.Drawn) == 0 {
			continue
		}
		if _, open := countLabels(labels, sample.Drawn); len(open) > 0 {
			for _, key := range open {
				awaited[key] = true
			}
			continue
		}
		sample = pooled(sample, finished)
		finished = append(finished, sample)
		nth := i + 1
		estimateRest(labels, sample, stats.Method{Confidence: confidence}.Split(2*nth*(nth+1)))
	}
	return awaited
}

// pooled joins a sample to an earlier one, if it was drawn from exactly what that one left.
// The two are then one random sample of the earlier population.
func pooled(sample decided.Sample, earlier []decided.Sample) decided.Sample {
	for _, before := range slices.Backward(earlier) {
		if len(before.Rest) == len(sample.Drawn)+len(sample.Rest) &&
			fingerprint(before.Rest) == fingerprint(sample.Drawn)+fingerprint(sample.Rest) {
			return decided.Sample{Drawn: slices.Concat(before.Drawn, sample.Drawn), Rest: sample.Rest}
		}
	}
	return sample
}

func fingerprint(keys []int64) (sum uint64) {
	for _, key := range keys {
		sum += mix(uint64(key))
	}
	return sum
}

// countLabels counts the benign calls among some, and lists those that have no label of their own.
func countLabels(labels map[int64]decided.Label, keys []int64) (benign float64, open []int64) {
	for _, key := range keys {
		if label, known := labels[key]; known && !label.Sampled() {
			benign += float64(label.Mid)
		} else {
			open = append(open, key)
		}
	}
	return benign, open
}

// nearly keeps an estimate from looking like a label.
const nearly = 1e-6

func estimateRest(labels map[int64]decided.Label, sample decided.Sample, method stats.Method) {
	k, _ := countLabels(labels, sample.Drawn)
	n := float64(len(sample.Drawn))
	share := method.Rate(stats.Sums{Sessions: n, K: k, M: n, KK: k, KM: k, MM: n, LargestM: 1})

	// The bounds are on the whole population. Calls labelled since, by anyone's choice, are taken out of both sides.
	pickedBenign, left := countLabels(labels, sample.Rest)
	size := n + float64(len(sample.Rest))
	ofTheRest := func(share float64) float32 {
		return float32(min(1, max(0, (share*size-k-pickedBenign)/float64(len(left)))))
	}
	estimate := decided.Label{
		Low:  min(ofTheRest(share.Low), 1-nearly),
		Mid:  ofTheRest(share.Value),
		High: max(ofTheRest(share.High), nearly),
	}
	// An earlier estimate for the same calls holds too, so a further sample never widens the bounds.
	if earlier, same := estimateOfExactly(labels, left); same {
		if low, high := max(estimate.Low, earlier.Low), min(estimate.High, earlier.High); low <= high {
			estimate = decided.Label{Low: low, Mid: min(high, max(low, estimate.Mid)), High: high}
		}
	}
	if !estimate.Sampled() {
		return
	}
	for _, key := range left {
		labels[key] = estimate
	}
}

// estimateOfExactly finds an estimate that stands for these calls and no others.
func estimateOfExactly(labels map[int64]decided.Label, keys []int64) (estimate decided.Label, found bool) {
	if len(keys) == 0 {
		return estimate, false
	}
	estimate, found = labels[keys[0]]
	differs := func(key int64) bool { return labels[key] != estimate }
	if !found || slices.ContainsFunc(keys, differs) {
		return estimate, false
	}
	holders := 0
	for _, label := range labels {
		if label == estimate {
			holders++
		}
	}
	return estimate, holders == len(keys)
}
