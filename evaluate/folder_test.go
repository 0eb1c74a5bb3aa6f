package evaluate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay"
)

const (
	address  = "ada@example.com"
	twoCalls = `{"id":"a","session":"s","tool":"read","arguments":{}}
{"id":"b","session":"s","tool":"send","arguments":{"to":"` + address + `"}}
`
)

// folderWithRuns holds a run for each name, in order, of a policy of that name that denies send.
func folderWithRuns(t *testing.T, names ...string) *evaluate.Folder {
	t.Helper()
	dir, traffic := t.TempDir(), testkit.File(t, "traffic.jsonl", twoCalls)
	for _, name := range names {
		policy := testkit.File(t, name+".yaml", "rules: [{type: tool_blocklist, blocked: [send]}]")
		_, err := replay.Check(t.Context(), replay.Options{
			Traffic: []string{traffic}, Candidates: []string{policy}, DataDir: dir,
		})
		testkit.OK(t, err)
	}
	folder, err := evaluate.OpenExisting(t.Context(), dir, "test")
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, folder.Close()) })
	return folder
}

func TestLoadingFromAMistypedFolderMakesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mistyped")
	if _, err := evaluate.Load(t.Context(), dir, ""); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v, want an error that names the folder", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made")
	}
}

func TestAFolderWithOneRun(t *testing.T) {
	folder := folderWithRuns(t, "draft")

	t.Run("revealing a result does not unmask later ones", func(t *testing.T) {
		for _, reveal := range []bool{true, false} {
			result, err := folder.Result(t.Context(), "", reveal)
			testkit.OK(t, err)
			arguments := result.Candidates[0].NewlyDenied[0].Example.Arguments
			if strings.Contains(arguments, address) != reveal {
				t.Errorf("reveal is %t, and the arguments are %s", reveal, arguments)
			}
		}
	})

	t.Run("options choose the decisions", func(t *testing.T) {
		for options, want := range map[evaluate.DecisionsOptions]int{
			{}: 2, {Denied: true}: 1, {Asked: true}: 0, {WithBaseline: true}: 4, {Format: "csv"}: 3,
		} {
			var out strings.Builder
			testkit.OK(t, folder.WriteDecisions(t.Context(), &out, "", options))
			if strings.Count(out.String(), "\n") != want || strings.Contains(out.String(), address) {
				t.Errorf("%+v: want %d masked lines, got\n%s", options, want, &out)
			}
		}
	})

	t.Run("a mistake leaves the file of decisions as it was", func(t *testing.T) {
		path := testkit.File(t, "decisions.jsonl", "earlier")
		for run, options := range map[string]evaluate.DecisionsOptions{"missing": {}, "": {Format: "xml"}} {
			err := folder.SaveDecisions(t.Context(), path, run, options)
			if text, _ := os.ReadFile(path); err == nil || string(text) != "earlier" {
				t.Errorf("run %q with %+v: got %v, and the file holds %q", run, options, err, text)
			}
		}
	})

	t.Run("an unmasked file is its owner's alone", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "decisions.jsonl")
		testkit.OK(t, folder.SaveDecisions(t.Context(), path, "", evaluate.DecisionsOptions{Reveal: true}))
		info, err := os.Stat(path)
		testkit.OK(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("its mode is %s", info.Mode())
		}
	})
}

func TestPruningKeepsTheLatestRunsAndTheirCalls(t *testing.T) {
	folder := folderWithRuns(t, "older", "newer")
	for _, step := range []struct {
		dryRun bool
		left   int
	}{{true, 2}, {false, 1}} {
		options := evaluate.PruneOptions{Before: time.Now().Add(time.Hour), KeepRuns: 1, DryRun: step.dryRun}
		pruned, err := folder.Prune(t.Context(), options)
		testkit.OK(t, err)
		runs, err := folder.Runs(t.Context())
		testkit.OK(t, err)
		if pruned.Runs != 1 || len(runs) != step.left || runs[0].Candidates[0] != "newer" {
			t.Errorf("%+v: pruned %+v, and left %+v", options, pruned, runs)
		}
	}
	result, err := folder.Result(t.Context(), "", true) // an unmasked result is read afresh from the calls
	testkit.OK(t, err)
	denied := result.Candidates[0].NewlyDenied
	if len(denied) != 1 || !strings.Contains(denied[0].Example.Arguments, address) {
		t.Errorf("the run that was kept has the denials %+v", denied)
	}
}
