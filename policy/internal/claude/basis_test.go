package claude

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Each of these calls hides something. Beside it are calls that it may stand for.
var hiddenCalls = [][]string{
	{"Bash", "Bash ls", "Bash make", "Bash curl a", "Bash cat .env", "Bash cat /srv/a", "Bash ls > lib/a"},
	{"Read", "Read a", "Read .env", "Read /srv/a", "Read ~/notes/a"},
	{"Edit", "Edit lib/a", "Edit .env", "Edit /srv/a"},
	{"WebFetch", "WebFetch https://example.com"},
	{"Skill", "Skill ship"},
	{"Bash cat $F", "Bash cat a", "Bash cat .env", "Bash cat /srv/a", "Bash cat ~/notes/a"},
	{"Bash git $VERB", "Bash git push", "Bash git status"},
}

func anyPermissions() *rapid.Generator[[]string] {
	parts := []string{
		`"additionalDirectories": ["/srv"]`, `"denyInsteadOfPrompting": true`, `"disableAutoMode": "disable"`,
		`"blockReadsOutsideWorkingDirectories": true`, `"defaultMode": "acceptEdits"`, `"allow": "Bash(git *)"`,
	}
	for _, list := range []string{"allow", "ask", "deny"} {
		for _, r := range []string{
			"Bash", "Bash(make *)", "Bash(curl *)", "Bash(git push *)", "Read(.env)", "Read(~/notes/**)",
			"Edit(lib/**)", "Edit(//srv/**)", "WebFetch(domain:example.com)", "Skill(ship)", "mcp__db",
		} {
			parts = append(parts, fmt.Sprintf("%q: %q", list, r))
		}
	}
	return rapid.SliceOfNDistinct(rapid.SampledFrom(parts), 0, 3, rapid.ID)
}

// policyOf puts each part in a file of its own.
func policyOf(t *testing.T, parts []string) *Policy {
	sources := []engine.Source{settingsIn("settings.json", "")}
	for _, part := range parts {
		if key, value, _ := strings.Cut(part, ": "); slices.Contains([]string{`"allow"`, `"ask"`, `"deny"`}, key) {
			part = key + ": [" + value + "]"
		}
		sources = append(sources, settingsIn("settings.json", part))
	}
	return load(t, sources...)
}

func TestPoliciesWithTheSameBasisAnswerAlikeWhateverACallHides(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		shared := anyPermissions().Draw(r, "shared")
		one, other := policyOf(t, shared), policyOf(t, append(anyPermissions().Draw(r, "added"), shared...))
		for _, mode := range []string{"", manual, acceptEdits, auto, bypass} {
			decide := func(p *Policy, text string) engine.Outcome {
				call := callOf(text)
				recordedIn(mode)(call)
				return p.newRequest(call).outcome()
			}
			for _, calls := range hiddenCalls {
				basis := decide(one, calls[0]).Basis
				if basis == "" || basis != decide(other, calls[0]).Basis {
					continue
				}
				for _, text := range calls {
					a, b := decide(one, text), decide(other, text)
					if a.Action != b.Action || a.Mildest != b.Mildest || a.Strictest != b.Strictest {
						r.Fatalf("%s as %s in %q: %s and %s", calls[0], text, mode, a.Action, b.Action)
					}
				}
			}
		}
	})
}

func TestRulesThatCannotApplyLeaveTheBasisAlone(t *testing.T) {
	other := with(t, `"deny": ["Bash(curl *)", "Read(.env)"], "allow": ["mcp__db"], "disableAutoMode": "disable"`)
	for _, text := range []string{"Skill a", "Bash ps aux", `Bash echo "$HOME"`, "WebFetch https://docs.python.org"} {
		a, b := with(t, "").newRequest(callOf(text)).outcome(), other.newRequest(callOf(text)).outcome()
		if a.Basis == "" || a.Basis != b.Basis || a.Mildest != toolcall.Allow || a.Strictest != toolcall.Ask {
			t.Errorf("%s: %+v and %+v", text, a, b)
		}
	}
}
