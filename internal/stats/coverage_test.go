package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

const trials = 600

// allowedMisses is 5% and two standard errors of the simulation.
var allowedMisses = int(trials * (0.05 + 2*math.Sqrt(0.05*0.95/trials)))

func sessionLength(r *rand.Rand) int { return 1 + int(r.ExpFloat64()*8) }

// clustered draws a session whose own rate varies around the true one.
func clustered(r *rand.Rand, rate, concentration float64) (k, m float64) {
	own := distuv.Beta{Alpha: rate * concentration, Beta: (1 - rate) * concentration, Src: r}.Rand()
	for range sessionLength(r) {
		m++
		if r.Float64() < own {
			k++
		}
	}
	return k, m
}

func expectCoverage(t *testing.T, name string, truth float64, draw func() Interval) {
	t.Helper()
	above, below := 0, 0
	for range trials {
		if got := draw(); got.High < truth {
			above++
		} else if got.Low > truth {
			below++
		}
	}
	if above > allowedMisses || below > allowedMisses {
		t.Errorf("%s: the truth was above the bounds %d times and below %d times in %d", name, above, below, trials)
	}
}

func TestOneCallPerSessionIsClopperPearson(t *testing.T) {
	var s Sums
	for range 100 {
		s.Add(0, 1)
	}
	if got, want := (Method{Confidence: 0.95}).Upper(s), 1-math.Pow(0.05, 0.01); math.Abs(got-want) > 1e-9 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRateBoundsCoverClusteredTraffic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	naiveMisses := 0
	for _, sessions := range []int{30, 200} {
		for _, rate := range []float64{0.01, 0.1} {
			for _, concentration := range []float64{0.3, 20} {
				expectCoverage(t, "rate", rate, func() Interval {
					var s Sums
					for range sessions {
						s.Add(clustered(r, rate, concentration))
					}
					if (Method{Confidence: 0.95}).Upper(Sums{s.M, s.K, s.M, s.K, s.K, s.M, 1}) < rate {
						naiveMisses++
					}
					return Method{Confidence: 0.95}.Rate(s)
				})
			}
		}
	}
	if naiveMisses < 2*8*allowedMisses {
		t.Errorf("per-call bounds missed only %d times: the traffic is too little clustered to test them", naiveMisses)
	}
}

func TestBudgetDenialsAreCovered(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	draw := func(sessions int) (s Sums) {
		for range sessions {
			m := float64(sessionLength(r))
			s.Add(max(0, m-25), m)
		}
		return s
	}
	method := Method{Confidence: 0.95, Stateful: true}
	expectCoverage(t, "budget", draw(1e6).Rate(), func() Interval { return method.Rate(draw(80)) })
}

func TestDeltasAreCovered(t *testing.T) {
	r, method := rand.New(rand.NewPCG(3, 3)), Method{Confidence: 0.95}
	draw := func() (gain, loss Sums) {
		for range 80 {
			if k, m := clustered(r, 0.1, 0.5); r.IntN(4) == 0 {
				gain.Add(0, m)
				loss.Add(k, m)
			} else {
				gain.Add(k, m)
				loss.Add(0, m)
			}
		}
		return gain, loss
	}
	expectCoverage(t, "paired", 0.05, func() Interval { return method.PairedDelta(draw()) })
	expectCoverage(t, "relative", 0.05/0.925, func() Interval {
		gain, loss := draw()
		return RelativeDelta(method.Split(2).Rate(gain), method.Split(2).Rate(loss))
	})
}

func TestQuantileIsCovered(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	truth := math.Exp(distuv.UnitNormal.Quantile(0.95) * math.Hypot(1, 0.3))
	expectCoverage(t, "p95", truth, func() Interval {
		var h Histogram
		for range 200 {
			own := r.NormFloat64()
			for range sessionLength(r) {
				h.Add(1e6 * math.Exp(own+0.3*r.NormFloat64()))
			}
			h.EndSession()
		}
		return Method{Confidence: 0.95}.Quantile(&h, 0.95, 1)
	})
}

func TestSequentialBoundsHoldAtEveryLook(t *testing.T) {
	r, method := rand.New(rand.NewPCG(5, 5)), Method{Confidence: 0.95, Sequential: true}
	expectCoverage(t, "sequence", 0.05, func() Interval {
		tightest := Interval{High: 1}
		var s Sums
		for range 40 {
			for range 10 {
				s.Add(clustered(r, 0.05, 1))
			}
			tightest.Low, tightest.High = max(tightest.Low, method.Lower(s)), min(tightest.High, method.Upper(s))
		}
		return tightest
	})
}
