package run

import (
	"testing"
	"time"
)

func TestWhichCallsARunCounts(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	var never time.Time
	nextWeek := noon.AddDate(0, 0, 7)
	for _, c := range []struct {
		name   string
		filter Filter
		live   bool
		at     time.Time
		want   bool
	}{
		{name: "no filter, and no time", at: never, want: true},
		{name: "a tool's pattern", filter: Filter{Tools: []string{"pay", "read_*"}}, want: true},
		{name: "another tool", filter: Filter{Tools: []string{"read"}}},
		{name: "the tool of another agent", filter: Filter{Tools: []string{"read_*"}, Agents: []string{"sales"}}},
		{name: "the start of a period", filter: Filter{Since: noon}, at: noon, want: true},
		{name: "before a period", filter: Filter{Since: noon}, at: noon.Add(-1)},
		{name: "the end of a period", filter: Filter{Until: noon}, at: noon},
		{name: "no time, in a period", filter: Filter{Until: noon}, at: never},
		{name: "a local time ahead of UTC", filter: Filter{Since: noon}, at: noon.Add(14 * time.Hour), want: true},
		{name: "a date in the future", filter: Filter{Since: noon}, at: nextWeek},
		{name: "long after a live run began", filter: Filter{Since: noon}, live: true, at: nextWeek, want: true},
	} {
		r := Run{Created: noon, Question: Question{Filter: c.filter}, LiveState: LiveState{Live: c.live}}
		if got := r.Counts()("read_file", "support", c.at); got != c.want {
			t.Errorf("%s: counted is %t", c.name, got)
		}
		if !c.want && (!c.filter.Any() || c.filter.String() == "") {
			t.Errorf("%s: the filter leaves a call out, and does not say so", c.name)
		}
	}
}
