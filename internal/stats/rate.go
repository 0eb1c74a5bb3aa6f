package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Sums is all that a bound needs of the sessions, each with k events among m calls.
type Sums struct {
	Sessions float64
	// These are the sums of k, m, k², k·m and m².
	K, M, KK, KM, MM float64
	LargestM         float64
}

// Add counts one session.
func (s *Sums) Add(k, m float64) {
	if m > 0 {
		s.Sessions++
		s.K += k
		s.M += m
		s.KK += k * k
		s.KM += k * m
		s.MM += m * m
		if m > s.LargestM {
			s.LargestM = m
		}
	}
}

// AddEvents counts n events that are each a session of their own.
func (s *Sums) AddEvents(n float64) {
	if n > 0 {
		s.Sessions += n
		s.K += n
		s.M += n
		s.KK += n
		s.KM += n
		s.MM += n
		s.LargestM = max(s.LargestM, 1)
	}
}

// Independent is the sums of k events among m cases that are each a session of their own.
func Independent(k, m float64) Sums {
	return Sums{Sessions: m, K: k, M: m, KK: k, KM: k, MM: m, LargestM: 1}
}

// Times is the same traffic, factor times as much of it.
func (s Sums) Times(factor float64) Sums {
	s.Sessions *= factor
	s.K *= factor
	s.M *= factor
	s.KK *= factor
	s.KM *= factor
	s.MM *= factor
	return s
}

// InUnits measures k and m in another unit, such as the cost of an average call.
func (s Sums) InUnits(unit float64) Sums {
	s.K /= unit
	s.M /= unit
	s.LargestM /= unit
	square := unit * unit
	s.KK /= square
	s.KM /= square
	s.MM /= square
	return s
}

// Rate is events per call.
func (s Sums) Rate() float64 { return s.K / s.M }

// Method says how sure a one-sided bound must be.
type Method struct {
	// Confidence of 0 makes every bound the plain value.
	Confidence float64
	// Sequential bounds hold at every look at growing traffic, all at once.
	Sequential bool
	// Stateful says that events gather in the longest sessions, as a budget's denials do.
	Stateful bool
	// logShare is the logarithm of the share of the risk that a Sequential bound may take.
	logShare float64
}

// Share is the Sequential method that takes only a share of the risk. Unlike Split, it can divide the risk more finely
// than a confidence can be told from 1.
func (m Method) Share(share float64) Method {
	m.Sequential = true
	m.logShare += math.Log(share)
	return m
}

// NthShare is the share of the nth of endlessly many bounds, counting from 1. The shares add up to 1, and fall
// nearly as slowly as that allows.
func NthShare(n int64) float64 {
	return math.Ln2/math.Log(float64(n+1)) - math.Ln2/math.Log(float64(n+2))
}

// Split is the method for each of several bounds that must hold together.
func (m Method) Split(parts int) Method {
	if m.Confidence > 0 {
		m.Confidence = 1 - (1-m.Confidence)/float64(parts)
	}
	return m
}

// Upper bounds the rate from above.
func (m Method) Upper(s Sums) float64 {
	if s.M <= 0 || s.K >= s.M {
		return 1
	}
	if m.Confidence == 0 {
		return s.Rate()
	}
	size := s.MM / s.M
	if m.Stateful {
		size = s.LargestM
	}
	p, n := effective(s, size, size)
	if m.Sequential {
		return max(s.Rate(), m.mixtureBound(p, n, 1))
	}
	return max(s.Rate(), distuv.Beta{Alpha: p * n, Beta: (1 - p) * n}.Quantile(m.Confidence))
}

// Lower bounds the rate from below.
func (m Method) Lower(s Sums) float64 {
	if s.M <= 0 || s.K <= 0 {
		return 0
	}
	if m.Confidence == 0 {
		return s.Rate()
	}
	p, n := effective(s, 0, s.MM/s.M)
	if m.Sequential {
		return min(s.Rate(), m.mixtureBound(p, n, 0))
	}
	return min(s.Rate(), distuv.Beta{Alpha: p * n, Beta: (1 - p) * n}.Quantile(1-m.Confidence))
}

// effective adds an imagined session, then gives the rate and the number of
// independent calls that would be as informative.
func effective(s Sums, k, m float64) (p, n float64) {
	s.Add(k, m)
	p = s.Rate()
	variance := (s.KK - 2*p*s.KM + p*p*s.MM) / (s.M * s.M)
	if variance <= 0 {
		return p, s.M
	}
	return p, min(s.M, p*(1-p)/variance)
}

// mixtureBound is the end, towards edge, of Robbins' beta-binomial confidence
// sequence: the rates at which the mixture likelihood ratio is below 1/α.
func (m Method) mixtureBound(p, n, edge float64) float64 {
	const priorA, priorB = 0.5, 2 // leans to the small rates that limits are set at
	logBeta := func(a, b float64) float64 {
		la, _ := math.Lgamma(a)
		lb, _ := math.Lgamma(b)
		lab, _ := math.Lgamma(a + b)
		return la + lb - lab
	}
	k := p * n
	least := logBeta(k+priorA, n-k+priorB) - logBeta(priorA, priorB) + math.Log(1-m.Confidence) + m.logShare
	inside, outside := p, edge
	const halvings = 40
	for range halvings {
		if mid := (inside + outside) / 2; k*math.Log(mid)+(n-k)*math.Log1p(-mid) > least {
			inside = mid
		} else {
			outside = mid
		}
	}
	return outside
}

// Replacing is the sums with some of their sessions, old, counted as now instead. Those may only have grown.
func (s Sums) Replacing(old, now Sums) Sums {
	s.Sessions += now.Sessions - old.Sessions
	s.K += now.K - old.K
	s.M += now.M - old.M
	s.KK += now.KK - old.KK
	s.KM += now.KM - old.KM
	s.MM += now.MM - old.MM
	s.LargestM = max(s.LargestM, now.LargestM)
	return s
}

// Normal is how many standard errors a bound lies from its value.
func (m Method) Normal() float64 {
	if m.Confidence == 0 {
		return 0
	}
	return distuv.UnitNormal.Quantile(m.Confidence)
}
