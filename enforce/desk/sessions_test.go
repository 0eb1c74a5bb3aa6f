package desk

import (
	"slices"
	"testing"
)

func TestTheLongestIdleSessionsGiveWay(t *testing.T) {
	var forgotten []string
	all := sessions{
		byName: map[string]*session{}, room: 3 * (overhead + 1),
		forget: func(name string) { forgotten = append(forgotten, name) },
	}
	all.release(all.take("a"))
	inUse := all.take("a")
	for _, name := range []string{"b", "c", "b", "", "d", "e"} {
		all.release(all.take(name))
	}
	all.release(inUse)
	if !slices.Equal(forgotten, []string{"c", "b"}) || len(all.byName) != 3 {
		t.Errorf("%q are forgotten, and %d are left", forgotten, len(all.byName))
	}
}
