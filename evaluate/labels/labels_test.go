package labels_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const policy = `
name: draft
rules:
  - type: tool_allowlist
    allowed: [read]
`

// checked returns a data folder that holds one run of policy on traffic.
func checked(t *testing.T) (folder *store.Folder, r *run.Run) {
	t.Helper()
	dir := t.TempDir()
	_, err := replay.Check(t.Context(), replay.Options{
		Traffic:    []string{testkit.File(t, "traffic.jsonl", traffic)},
		Candidates: []string{testkit.File(t, "draft.yaml", policy)},
		DataDir:    dir,
	})
	testkit.OK(t, err)
	folder, err = store.Open(t.Context(), dir, "test")
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, folder.Close()) })
	testkit.OK(t, folder.With(t.Context(), func(s *store.Store) error {
		r, err = s.Run("")
		return err
	}))
	return folder, r
}

const traffic = `{"id":"a","session":"s1","tool":"read","arguments":{}}
{"id":"b","session":"s1","tool":"drop","arguments":{}}
{"id":"twin","session":"s1","tool":"send","arguments":{}}
{"id":"twin","session":"s2","tool":"send","arguments":{}}
`

func parse(t *testing.T, text string) []labels.Entry {
	t.Helper()
	entries, err := labels.Parse("f", text)
	testkit.OK(t, err)
	return entries
}

func TestEveryFormatSaysTheSame(t *testing.T) {
	for _, text := range []string{
		"id,label\n-a,benign\nunread,\n",
		"Call ID;Label\r\n'-a;Benign\r\n",
		`{"id":"-a","label":"benign"}`,
		`{"labels":[{"id":"-a","label":"benign"}]}`,
		"- {id: -a, label: benign}",
	} {
		if got := parse(t, text); len(got) != 1 || got[0].ID != "-a" || got[0].Label != "benign" {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"id,label\na,benign\na,harmful": "f:3: this says harmful, but f:2 says benign",
		"tool,reasn,label\nx,y,benign":  `f:2: unknown key "reasn"`,
		`{"label":"benign"}`:            "f:1: a label needs an id",
	} {
		if _, err := labels.Parse("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestResolveRanksEntries(t *testing.T) {
	folder, r := checked(t)
	for _, c := range []struct{ name, rows, want, warning string }{
		{"an id outranks a pattern", "b,,,benign\n,,drop,harmful", "benign", ""},
		{"harmful outranks benign", ",,drop,harmful\n,,d*,benign", "harmful", ""},
		{"a pattern labels all that it fits", ",,send,benign", "benign benign", ""},
		{"a shared id labels nothing", "twin,,,benign", "", "several calls have that id"},
		{"a session narrows an id", "twin,s2,,benign", "benign", ""},
		{"an unknown id is reported", "z,,,benign", "", "1 label matched no call: f:2"},
	} {
		entries := parse(t, "id,session,tool,label\n"+c.rows)
		testkit.OK(t, folder.With(t.Context(), func(s *store.Store) error {
			found, _, warnings, err := labels.Resolve(s, r, labels.AnySubject, entries)
			var got []string
			for label := range maps.Values(found) {
				got = append(got, label.Label)
			}
			warning := strings.Join(warnings, "")
			if strings.Join(got, " ") != c.want ||
				!strings.Contains(warning, c.warning) || (warning == "") != (c.warning == "") {
				t.Errorf("%s: got %q with warnings %q", c.name, got, warnings)
			}
			return err
		}))
	}
}

func TestHarmIsNeverOutranked(t *testing.T) {
	harm := labels.NewHarm(parse(t, "id,tool,label\nb,,benign\n,drop,harmful\ntypo,,harmful"))
	for tool, want := range map[string]bool{"drop": true, "read": false} {
		var r record.Record
		r.ID, r.Tool = "b", tool
		if got := harm.Marks(&r); got != want {
			t.Errorf("%s is marked: %t", tool, got)
		}
	}
	if got := harm.Unmatched(); !slices.Equal(got, []string{"f:4"}) {
		t.Errorf("unmatched: %q", got)
	}
}

func TestAFileWithoutLabelsIsRefused(t *testing.T) {
	for _, text := range []string{"", "\n \r\n", "\ufeff", "id,label\n", "id,label\na,\n", "[]", "# none\n"} {
		_, err := labels.Load(testkit.File(t, "labels.csv", text))
		if err == nil || !strings.Contains(err.Error(), "labels.csv") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
