package rego

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// mayLoosen reports whether an allowing rule is new, or a stopping one is gone, with none that covers it.
func mayLoosen(before, after *Policy) bool {
	uncovered := func(rules, others []engine.Permission, allows bool) bool {
		return slices.ContainsFunc(rules, func(r engine.Permission) bool {
			counts := (r.Action == toolcall.Allow) == allows
			return counts && !slices.ContainsFunc(others, func(o engine.Permission) bool {
				fits := o.Action == r.Action || !allows && o.Action == toolcall.Deny
				return fits && (o.Text == r.Text || o.Covers != nil && o.Covers(r))
			})
		})
	}
	was, now := before.Permissions(), after.Permissions()
	return uncovered(now, was, true) || uncovered(was, now, false)
}

// withData takes what follows "---" as a data file.
func withData(t testing.TB, text string) *Policy {
	rules, data, found := strings.Cut(text, "---")
	if !found {
		return mustParse(t, inMain(rules))
	}
	return mustParse(t, inMain(rules), file("d.yaml", data))
}

func TestAnEditLoosensOneWayOnly(t *testing.T) {
	const (
		look, intern = "allow if input.tool == \"look\"\n", "allow if input.agent == \"intern\"\n"
		rm           = "deny contains \"RM\" if input.tool == \"rm\"\n"
		mv           = "deny contains \"MV\" if input.tool == \"mv\"\n"
		clean        = "allow if count(deny) == 0\n"
		words        = "default decision := \"deny\"\ndecision := \"allow\" if input.tool == \"look\"\n"
	)
	for _, c := range []struct{ tight, loose string }{
		{look, look + intern},
		{rm + mv, rm},
		{rm + look, look},
		{clean + rm + mv, clean + rm},
		{`allow if { input.tool == "look"; input.agent == "a" }`, look},
		{rm, `deny contains "RM" if { input.tool == "rm"; input.agent == "a" }`},
		{look, `allow if input.tool in {"look", "pay"}`},
		{"allow if input.tool in data.open --- {open: [a]}", "allow if input.tool in data.open --- {open: [a, b]}"},
		{"deny if input.tool == data.no[_] --- {no: [a, b]}", "deny if input.tool == data.no[_] --- {no: [a]}"},
		{"deny if input.arguments.n > data.n --- {n: 1}", "deny if input.arguments.n > data.n --- {n: 2}"},
		{"s := {1}\ndeny if not s[input.tool]", "s := {1, 2}\ndeny if not s[input.tool]"},
		{"allow if ok\nok if input.a", "allow if ok\nok if input.a\nok if input.b"},
		{"deny if not ok\nok if input.a", "deny if not ok\nok if input.a\nok if input.b"},
		{words, words + `decision := "ask" if input.tool == "pay"`},
		{words + `decision := "ask" if input.a`, words + `decision := "allow" if input.a`},
	} {
		tight, loose := withData(t, c.tight), withData(t, c.loose)
		if !mayLoosen(tight, loose) {
			t.Errorf("no loosening from\n%s\nto\n%s", c.tight, c.loose)
		}
		if isAskRemoved := strings.HasSuffix(c.loose, `"pay"`); !isAskRemoved && mayLoosen(loose, tight) {
			t.Errorf("a loosening from\n%s\nto\n%s", c.loose, c.tight)
		}
	}
}

func TestWhatIsProvedToTightenAllowsNothingNew(t *testing.T) {
	condition := rapid.SampledFrom([]string{
		`input.tool == "a"`, `input.tool in {"a", "b"}`, `not input.tool in data.list`, `input.tool in data.list`,
		`input.arguments.n > 1`, `input.arguments.n > 2`, `not input.arguments.n > 1`, `input.arguments.n < 2`,
	})
	heads := []string{"allow if", "allow if ok\nok if", "allow if not bad\nbad if", `deny contains "X" if`,
		"allow if count(deny) == 0\ndeny contains 1 if"}
	line := rapid.Custom(func(r *rapid.T) string {
		body := strings.Join(rapid.SliceOfN(condition, 1, 2).Draw(r, "body"), "; ")
		return rapid.SampledFrom(heads).Draw(r, "head") + " { " + body + " }\n"
	})
	data := rapid.SampledFrom([]string{"--- {list: [a]}", "--- {list: [a, c]}"})
	testkit.Property(t, func(r *rapid.T) {
		shared := line.Draw(r, "shared")
		draw := func() string {
			return shared + strings.Join(rapid.SliceOfN(line, 0, 1).Draw(r, "more"), "") + data.Draw(r, "data")
		}
		was, now := draw(), draw()
		before, after := withData(t, was), withData(t, now)
		if mayLoosen(before, after) {
			return
		}
		for _, tool := range []string{"a", "b", "c"} {
			for _, arguments := range []toolcall.JSON{`{}`, `{"n":1}`, `{"n":2}`, `{"n":3}`} {
				call := &toolcall.Call{Tool: tool, Arguments: arguments}
				if newSession(before).decide(toolcall.Monitor, call).Action == toolcall.Deny &&
					newSession(after).decide(toolcall.Monitor, call).Action == toolcall.Allow {
					r.Fatalf("%s %s is newly allowed, from\n%s\nto\n%s", tool, arguments, was, now)
				}
			}
		}
	})
}
