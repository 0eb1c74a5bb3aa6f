package suggest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestEditsAreForTheCandidateThatIsNamed(t *testing.T) {
	var traffic strings.Builder
	for n := range 20 {
		fmt.Fprintf(&traffic, `{"session":"s%d","tool":"search","arguments":{},"label":"benign"}`+"\n", n)
	}
	dir := t.TempDir()
	_, err := replay.Check(t.Context(), replay.Options{
		Traffic: []string{testkit.File(t, "traffic.jsonl", traffic.String())},
		Candidates: []string{
			testkit.File(t, "strict.yaml", "rules: [{type: tool_allowlist, allowed: [read]}]"),
			testkit.File(t, "loose.yaml", "rules: [{type: tool_blocklist, blocked: [rm]}]"),
			testkit.File(t, "gemini.toml", "[[rule]]\ntoolName = 'glob'\ndecision = 'deny'\npriority = 1"),
		},
		DataDir: dir,
	})
	testkit.OK(t, err)
	folder, err := evaluate.Open(t.Context(), dir, "test")
	testkit.OK(t, err)
	defer folder.Close()

	for candidate, want := range map[string]string{"": "--candidate", "strcit": "strict", "gemini": "own rules"} {
		_, err := For(t.Context(), folder, Options{Candidate: candidate})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", candidate, err, want)
		}
	}

	loose, err := For(t.Context(), folder, Options{Candidate: "loose"})
	testkit.OK(t, err)
	if len(loose.Suggestions) != 0 {
		t.Errorf("a policy that denies nothing got %q", loose.Lines())
	}

	strict, err := For(t.Context(), folder, Options{Candidate: "strict"})
	testkit.OK(t, err)
	testkit.OK(t, strict.Apply(t.Context(), []string{"1"}))
	mended := strict.Applied.HeldOut.Mended
	if !strings.Contains(strict.Applied.Text, "search") || mended == 0 || mended != strict.HeldOut.Benign {
		t.Errorf("got %+v for the denials %+v", strict.Applied, strict.HeldOut)
	}
}

func TestAnEditIsRecommendedOnlyIfItFreesNoHarmfulCall(t *testing.T) {
	for _, c := range []struct {
		labels []string
		want   bool
	}{
		{[]string{toolcall.Benign}, true},
		{[]string{toolcall.Benign, toolcall.Harmful}, false},
		{[]string{toolcall.Harmful}, false},
	} {
		r := mend(t, "rules: [{type: tool_allowlist, allowed: b}]", c.labels...)
		if recommended := r.Together != nil; recommended != c.want {
			t.Errorf("%v: got %q", c.labels, r.Lines())
		}
	}
}
