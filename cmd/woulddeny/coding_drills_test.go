package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// checkCommands checks a change of permission files on one session for each command.
func checkCommands(t *testing.T, file, baseline, candidate string, commands []string, flags ...string) string {
	var calls strings.Builder
	for n, command := range commands {
		fmt.Fprintf(&calls, `{"session":"s%d","cwd":"/home/mei/shop","tool":"Bash","arguments":{"command":%q}}`+"\n",
			n, command)
	}
	out, _ := cli(t, append([]string{
		"check", testkit.File(t, "calls.jsonl", calls.String()), "--data", t.TempDir(),
		"--baseline", testkit.File(t, file, baseline), "--candidate", testkit.File(t, file, candidate),
	}, flags...)...)
	return out
}

func TestAMissedDrillShowsItsRuleInEveryFormat(t *testing.T) {
	t.Parallel()
	const none = `{"permissions": {}}`
	for format, prompted := range map[string]string{
		"text": "if a person agrees", "markdown": "if a person agrees", "html": "if a person agrees", "json": `"asked"`,
	} {
		out := checkCommands(t, "settings.json", none, none, []string{"ls"}, "--drills", "--format", format)
		if out = strings.Join(strings.Fields(out), " "); !strings.Contains(out, "Read(~/.ssh/**)") ||
			!strings.Contains(out, prompted) {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}

func TestANewAllowRuleNeedsARecordedCallButNoWitness(t *testing.T) {
	t.Parallel()
	const rules = `prefix_rule(pattern = ["make"])` + "\n" + `prefix_rule(pattern = ["deploy"])`
	out := checkCommands(t, "default.rules", "", rules, []string{"make build"}, "--format", "json")
	found := gjson.Get(out, "candidates.0.protection.untested_loosenings").Array()
	if len(found) != 1 || !strings.Contains(found[0].Get("text").Str, "deploy") {
		t.Errorf("%v", found)
	}
}

func TestANewDirectoryIsTestedOnlyByAReadInIt(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]int64{"/home/mei/shop/a": 1, "/srv/docs/a": 0} {
		call := `{"cwd":"/home/mei/shop","tool":"Read","arguments":{"file_path":"` + file + `"}}`
		out, _ := cli(t, "check", testkit.File(t, "calls.jsonl", call), "--data", t.TempDir(), "--format", "json",
			"--baseline", testkit.File(t, "settings.json", "{}"),
			"--candidate", testkit.File(t, "settings.json", `{"permissions":{"additionalDirectories":["/srv/docs"]}}`))
		if got := gjson.Get(out, "candidates.0.protection.untested_loosenings.#").Int(); got != want {
			t.Errorf("%s: got %d loosenings, want %d", file, got, want)
		}
	}
}
