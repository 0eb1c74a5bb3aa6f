package stats

import (
	"math"
	"slices"
	"sort"
	"time"
)

// Histogram holds durations in buckets about 4% wide, with enough of each
// session's share in them to bound a quantile.
type Histogram struct {
	// steps[b] is what bucket b adds to the sums of "calls in this bucket or above".
	steps    []struct{ k, kk, km float64 }
	all      Sums
	reversal Reversal
	// session holds the buckets of the current session's durations.
	session []uint16
}

// A bucket is a float64's exponent and the first bits of its mantissa.
const (
	mantissaBits = 4
	droppedBits  = 52 - mantissaBits
	exponentBias = 1023
	smallestBits = (exponentBias + 4) << mantissaBits // 2⁴ ns; anything shorter counts as zero
)

func bucketOf(nanos float64) uint16 {
	return uint16(max(0, int(math.Float64bits(nanos)>>droppedBits)-smallestBits+1))
}

// edge is where a bucket starts, in milliseconds.
func edge(bucket int) float64 {
	if bucket == 0 {
		return 0
	}
	return math.Float64frombits(uint64(bucket-1+smallestBits)<<droppedBits) / float64(time.Millisecond)
}

// Add counts one duration in the current session.
func (h *Histogram) Add(nanos float64) { h.session = append(h.session, bucketOf(nanos)) }

// EndSession closes the current session.
func (h *Histogram) EndSession() { h.Apply(ForGood) }

// Apply closes the current session, and puts it in or takes it out. It reports what Reversal.Apply does.
func (h *Histogram) Apply(change Change) (known bool) {
	m, sign := len(h.session), float64(change.Sign())
	if m == 0 {
		return true
	}
	slices.Sort(h.session)
	if top := int(h.session[m-1]); top >= len(h.steps) {
		h.steps = slices.Grow(h.steps, top+1-len(h.steps))[:top+1]
	}
	for i, bucket := range h.session {
		step := &h.steps[bucket]
		k := m - i // the session's durations from this one up
		step.k += sign
		step.kk += sign * float64(2*k-1) // k² - (k-1)²
		step.km += sign * float64(m)
	}
	h.session = h.session[:0]
	return h.reversal.Apply(change, &h.all, 0, float64(m))
}

// Sums gives the number of sessions and of durations.
func (h *Histogram) Sums() Sums { return h.all }

// Buckets visits every bucket that is not empty, with its start in milliseconds.
func (h *Histogram) Buckets(visit func(ms float64, count int)) {
	for bucket, step := range h.steps {
		if step.k > 0 {
			visit(edge(bucket), int(step.k))
		}
	}
}

// Ungrouped is a copy in which each duration is a session of its own.
func (h *Histogram) Ungrouped() *Histogram {
	single := &Histogram{steps: slices.Clone(h.steps)}
	for b := range single.steps {
		step := &single.steps[b]
		step.kk, step.km = step.k, step.k
	}
	n := h.all.M
	single.all = Sums{Sessions: n, M: n, MM: n, LargestM: min(n, 1)}
	return single
}

// Quantile bounds a quantile in milliseconds, on factor times the traffic, by
// bounding the share of calls above each bucket edge.
func (m Method) Quantile(h *Histogram, q, factor float64) Interval {
	above := make([]Sums, len(h.steps)+1)
	sums := h.all
	above[len(h.steps)] = sums
	for b, step := range slices.Backward(h.steps) {
		sums.K += step.k
		sums.KK += step.kk
		sums.KM += step.km
		above[b] = sums
	}
	// firstBelow is the lowest bucket from which on at most 1-q of the calls lie, but for rounding.
	firstBelow := func(share func(Sums) float64) int {
		return sort.Search(len(above), func(b int) bool { return share(above[b].Times(factor)) <= 1-q+1e-12 })
	}
	at := firstBelow(Sums.Rate)
	result := Interval{
		Value: (edge(at-1) + edge(at)) / 2,
		Low:   edge(max(0, firstBelow(m.Lower)-1)),
		High:  math.Inf(1),
	}
	if at == 1 {
		result.Value = 0
	}
	if m.Confidence == 0 {
		return Interval{Value: result.Value, Low: result.Value, High: result.Value}
	}
	if b := firstBelow(m.Upper); b < len(above) {
		result.High = edge(b)
	}
	return result
}
