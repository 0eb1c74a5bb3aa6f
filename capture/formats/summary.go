package formats

import (
	"cmp"
	"fmt"
	"time"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Summary says in sentences what was found in a file, and what is missing from it.
func Summary(source record.Source) []string {
	format, _ := named(source.Format) // an empty file has none
	title := cmp.Or(format.Title, "an empty file")
	if source.Calls == 0 && source.Rejected == 0 {
		return []string{"no tool calls; it looks like " + title + ". " + Supported}
	}
	sessions := human.Count(source.Sessions+source.NoSession, "session")
	found := fmt.Sprintf("%s, %s in %s", title, human.Count(source.Calls, "call"), sessions)
	if !source.First.IsZero() {
		found += fmt.Sprintf(", %s to %s UTC", source.First.Format(time.DateTime), source.Last.Format(time.DateTime))
	}
	if source.Rejected > 0 {
		found += ", " + human.Int(source.Rejected) + " rejected"
	}
	lines := []string{found}
	if source.Note != "" {
		lines = append(lines, source.Note)
	}
	for _, missing := range []struct {
		calls         int64
		field, remedy string
	}{
		{source.NoArguments, "arguments", format.Remedies.Arguments},
		{source.NoSession, "session", format.Remedies.Session},
		{source.NoTime, "time", format.Remedies.Time},
	} {
		if missing.calls == 0 {
			continue
		}
		usualRemedy := fmt.Sprintf("add %q to the records if a rule or filter needs it", missing.field)
		lines = append(lines, fmt.Sprintf("%s without %s: %s",
			human.Count(missing.calls, "call"), missing.field, cmp.Or(missing.remedy, usualRemedy)))
	}
	return lines
}
