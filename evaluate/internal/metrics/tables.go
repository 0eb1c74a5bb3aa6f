package metrics

import (
	"math"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// timeline splits the traffic's period into at most 60 round steps.
func (p *policyCount) timeline() []report.Period {
	traffic := p.tally.traffic
	if traffic.From.IsZero() {
		return nil
	}
	first, last := minuteOf(traffic.From), minuteOf(traffic.To)
	step := (last-first)/59 + 1
	for _, round := range []int64{1, 5, 15, 30, 60, 180, 360, 720, 1440, 7 * 1440} {
		if step <= round {
			step = round
			break
		}
	}
	periods := make([]report.Period, last/step-first/step+1)
	for i := range periods {
		periods[i].Start = time.Unix((first/step+int64(i))*step*60, 0).UTC()
	}
	for minute, calls := range p.tally.callsAt {
		period := &periods[minute/step-first/step]
		period.Calls += calls
		period.Denied += p.deniedAt[minute]
	}
	return periods
}

// histogram joins buckets into steps of a third of a power of ten.
func histogram(h *stats.Histogram) (bins []report.Bin) {
	h.Buckets(func(ms float64, count int) {
		from := math.Pow(10, math.Floor(3*math.Log10(max(ms, 1e-5)))/3)
		if len(bins) == 0 || bins[len(bins)-1].FromMS != from {
			bins = append(bins, report.Bin{FromMS: from})
		}
		bins[len(bins)-1].Calls += count
	})
	return bins
}

func policyChanges(baseline, candidate *run.Subject, masker *mask.Masker) []engine.Difference {
	if !baseline.HasSource() || !candidate.HasSource() {
		return nil
	}
	differences := policy.Compare(baseline.Policy, candidate.Policy)
	for i := range differences {
		differences[i].Rule = masker.Name(differences[i].Rule)
		differences[i].Detail = masker.Text(differences[i].Detail)
	}
	return differences
}
