package console

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/thresholds"
)

// sessionsOf are of one call each. The fields go into every record.
func sessionsOf(tool string, count int, fields string) string {
	var lines strings.Builder
	for n := range count {
		fmt.Fprintf(&lines, `{"id":"%s%d","session":"%[1]s%[2]d","tool":%[1]q,%[3]s"arguments":{}}`+"\n",
			tool, n, fields)
	}
	return lines.String()
}

func TestTheNextStepLeadsToWhatTheVerdictNames(t *testing.T) {
	const policy, benign = "rules: [{type: tool_blocklist, blocked: ['rm*']}]", `"label":"benign",`
	read := sessionsOf("read", 3000, "")
	for name, c := range map[string]struct{ calls, sentence, step, group string }{
		"a broken tool beside a larger group": {
			read + sessionsOf("rm_large", 40, "") + sessionsOf("rm_small", 20, benign),
			"calls of rm_small", "See the denied calls", "rm_small",
		},
		"the wrong denials, and not the open ones": {
			read + sessionsOf("rm_open", 900, "") + sessionsOf("rm_wrong", 400, benign),
			"false_positive_rate fails", "See the denied calls", "rm_wrong",
		},
		"the open denials, and not the labelled ones": {
			read + sessionsOf("rm_done", 60, `"label":"harmful",`) + sessionsOf("rm_open", 20, ""),
			"calls of rm_open", "Review the denials", "rm_open",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := browse(t, checked(t, c.calls, policy), webguard.Guard{})
			verdict := b.open("?view=verdict")
			shown{t, verdict.all(`(?s)</h1>(.*?)→`)[0]}.has(c.sentence, c.step)
			b.open(verdict.all(`id="next-step"[^>]* href="([^"]+)"`)[0]).has("<h2>" + c.group + "</h2>")
		})
	}
}

func TestALongClauseThatChecksShareIsSaidOnce(t *testing.T) {
	shared, own := "It is so wide because "+strings.Repeat("long ", 15)+"story", strings.Repeat("own ", 30)
	checks, notes := withNotes([]thresholds.Result{
		{Reason: "too wide. " + shared + "; else 1.5%"}, {Reason: "too wide; " + shared}, {Reason: own},
	})
	got := []string{checks[0].Reason, checks[1].Reason, checks[2].Reason}
	if !slices.Equal(got, []string{"too wide. See note 1; else 1.5%", "too wide; see note 1", own}) ||
		!slices.Equal(notes, []string{shared}) {
		t.Errorf("got %q with the notes %q", got, notes)
	}
}
