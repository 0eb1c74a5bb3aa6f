package stats

import "math"

// Change says what happens to a session in some sums. Sums that are changed ForGood take no other kind of change.
type Change int

const (
	// ForGood adds a session that is never taken out, which is cheaper.
	ForGood Change = iota
	// In adds a session that may be taken out again.
	In
	// Out takes out a session, exactly as it was put in.
	Out
)

// Sign is what the change does to a count.
func (c Change) Sign() int {
	if c == Out {
		return -1
	}
	return 1
}

// Apply changes the sums by one session. Unlike a [Reversal] it needs no memory, but it leaves rounding errors behind
// and does not keep LargestM.
func (s *Sums) Apply(change Change, k, m float64) {
	sign := float64(change.Sign())
	s.Sessions += sign
	s.K += sign * k
	s.M += sign * m
	s.KK += sign * k * k
	s.KM += sign * k * m
	s.MM += sign * m * m
	if s.Sessions == 0 {
		*s = Sums{}
	}
}

// Residue is what a sum has lost to rounding. With it the sum has twice a float's precision,
// so that a term which is added and later subtracted leaves no trace, and a rate of zero is zero again.
type Residue float64

// Add adds a term to the sum that the residue belongs to.
func (r *Residue) Add(sum *float64, term float64) {
	rounded, lost := twoSum(*sum, term)
	*sum, lost = twoSum(rounded, lost+float64(*r))
	*r = Residue(lost)
}

// twoSum is Knuth's: the rounded sum, and exactly what the rounding lost.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	ofB := sum - a
	return sum, (a - (sum - ofB)) + (b - ofB)
}

// Residues are those of one Sums.
type Residues struct{ k, m, kk, km, mm Residue }

// Add is [Sums.Add] with twice the precision.
func (r *Residues) Add(s *Sums, k, m float64) {
	if m > 0 {
		s.Sessions++
		s.LargestM = max(s.LargestM, m)
		r.change(s, 1, k, m)
	}
}

func (r *Residues) change(s *Sums, sign, k, m float64) {
	// The conversions round each product, which the compiler might otherwise fuse with the addition.
	r.m.Add(&s.M, sign*m)
	r.mm.Add(&s.MM, float64(sign*m*m))
	if k != 0 {
		r.k.Add(&s.K, sign*k)
		r.kk.Add(&s.KK, float64(sign*k*k))
		r.km.Add(&s.KM, float64(sign*k*m))
	}
}

// Reversal is what it takes to take sessions out of one Sums again.
type Reversal struct {
	residues Residues
	largest  Least[float64]
}

// Apply changes the sums by one session. It reports whether their LargestM is still known.
func (r *Reversal) Apply(change Change, s *Sums, k, m float64) (known bool) {
	if change == ForGood || m <= 0 {
		s.Add(k, m)
		return true
	}
	sign := float64(change.Sign())
	s.Sessions += sign
	if s.Sessions == 0 {
		*s, *r = Sums{}, Reversal{}
		return true
	}
	r.residues.change(s, sign, k, m)
	// Positive floats are in the order of their bits.
	r.largest.Apply(change, Rank{-int64(math.Float64bits(m))}, m)
	s.LargestM = r.largest.First()
	return r.largest.Knows(1)
}
