package stats

import "math"

// Interval is an estimate with its one-sided bounds, which may be infinite.
type Interval struct{ Value, Low, High float64 }

// Rate bounds a rate on both sides.
func (m Method) Rate(s Sums) Interval {
	return Interval{Value: s.Rate(), Low: m.Lower(s), High: m.Upper(s)}
}

// PairedDelta bounds the difference of two rates on the same calls, from the
// calls on which only the one (gain) or only the other (loss) has the event.
func (m Method) PairedDelta(gain, loss Sums) Interval {
	return Difference(m.Split(2).Rate(gain), m.Split(2).Rate(loss))
}

// RelativeDelta bounds (new - old) / old for paired amounts. Each call has the
// larger of its two amounts as m, and its rise (g) or fall (l) as k.
// The two rates must each be bounded with Split(2).
func RelativeDelta(g, l Interval) Interval {
	relative := func(gain, loss float64) float64 {
		if gain >= 1 {
			return math.Inf(1)
		}
		return max(-1, (gain-loss)/(1-gain))
	}
	return Interval{Value: relative(g.Value, l.Value), Low: relative(g.Low, l.High), High: relative(g.High, l.Low)}
}

// Difference bounds a - b from bounds that were each computed with Split(2).
func Difference(a, b Interval) Interval {
	return Interval{Value: a.Value - b.Value, Low: a.Low - b.High, High: a.High - b.Low}
}

// PerSession bounds the mean number of events in a session. Each session is taken to be as long as the longest,
// so that the bounds allow for chance in the sessions' lengths too.
func (m Method) PerSession(s Sums) Interval {
	if s.Sessions == 0 {
		return Interval{High: math.Inf(1)}
	}
	longest := s.LargestM
	s.M, s.KM, s.MM = s.Sessions*longest, s.K*longest, s.Sessions*longest*longest
	mean := s.K / s.Sessions
	if m.Confidence == 0 {
		return Interval{Value: mean, Low: mean, High: mean}
	}
	return Interval{Value: mean, Low: min(mean, m.Lower(s)*longest), High: max(mean, m.Upper(s)*longest)}
}
