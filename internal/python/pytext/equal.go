package pytext

import (
	"math"
	"math/big"
	"slices"

	"github.com/woulddeny/woulddeny/internal/jsontree"
)

// Equal is Python's ==, under which 1, 1.0 and True are the same.
func Equal(v, w jsontree.Value) bool {
	if a, b := number(v), number(w); a != nil || b != nil {
		return a != nil && b != nil && a.Cmp(b) == 0
	}
	if v.Kind() != w.Kind() {
		return false
	}
	if v.Kind() == jsontree.String {
		return v.Text() == w.Text()
	}
	theirs := slices.Collect(w.Items())
	for item := range v.Items() {
		if len(theirs) == 0 {
			return false
		}
		other, found := theirs[0], true
		if v.Kind() == jsontree.Object {
			other, found = w.Get(item.Key())
		}
		if !found || !Equal(item, other) {
			return false
		}
		theirs = theirs[1:]
	}
	return len(theirs) == 0
}

// number is the exact value of a bool, int or float, and nil for anything else.
func number(v jsontree.Value) *big.Float {
	// Python refuses to read longer integers; reading them would take quadratic time.
	const mostDigits = 4300
	switch raw := v.Raw(); {
	case raw == "true":
		return big.NewFloat(1)
	case raw == "false":
		return big.NewFloat(0)
	case v.Kind() == jsontree.Float:
		return big.NewFloat(v.Float())
	case v.Kind() != jsontree.Int:
		return nil
	case len(raw) > mostDigits:
		return big.NewFloat(math.Inf(1))
	}
	n, _ := new(big.Int).SetString(v.Raw(), 10)
	return new(big.Float).SetInt(n)
}
