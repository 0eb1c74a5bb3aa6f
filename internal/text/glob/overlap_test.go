package glob

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPatternsOverlapJustWhenANameFitsBoth(t *testing.T) {
	names := []string{""}
	for i := 0; len(names[i]) < 6; i++ {
		names = append(names, names[i]+"a", names[i]+"b", names[i]+"c")
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b", "*", "*", "?", "[ab]", "[!a]", "[!ab]", "[b-a]"}
	draw := func() Pattern {
		text := ""
		for range random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return New(text)
	}
	for range 2000 {
		a, b := draw(), draw()
		want := slices.ContainsFunc(names, func(name string) bool { return a.Match(name) && b.Match(name) })
		if a.Overlaps(b) != want {
			t.Fatalf("%q and %q overlap: want %t", a, b, want)
		}
		outside := slices.ContainsFunc(names, func(name string) bool { return a.Match(name) && !b.Match(name) })
		if outside && a.Within(Set{b}) {
			t.Fatalf("%q is not within %q", a, b)
		}
	}
}
