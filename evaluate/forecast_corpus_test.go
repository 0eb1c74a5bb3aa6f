package evaluate_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay"
)

// habitsOf measures people's waits and agents' turns on some transcripts.
func habitsOf(t *testing.T, transcripts []string) *report.Forecast {
	dir := t.TempDir()
	settings := filepath.Join(dir, "settings.json")
	testkit.OK(t, os.WriteFile(settings, []byte(`{"permissions": {}}`), 0o600))
	_, err := replay.Check(t.Context(), replay.Options{
		Traffic: transcripts, Baseline: settings, Candidates: []string{settings}, DataDir: filepath.Join(dir, "data"),
	})
	testkit.OK(t, err)
	folder, err := evaluate.OpenExisting(t.Context(), filepath.Join(dir, "data"), "test")
	testkit.OK(t, err)
	defer folder.Close()
	result, err := folder.Result(t.Context(), "", false)
	testkit.OK(t, err)
	return result.Candidates[0].Forecast
}

// This is the method behind the figures in docs/costs.md.
func TestHalfOfTheRealSessionsForecastTheOtherHalf(t *testing.T) {
	corpus := os.Getenv("WOULDDENY_CORPUS")
	if corpus == "" {
		t.Skip("set WOULDDENY_CORPUS to a folder that has Claude Code transcripts in transcripts/claude/*/")
	}
	sessions, err := filepath.Glob(filepath.Join(corpus, "transcripts", "claude", "*", "*.jsonl"))
	testkit.OK(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	for range 5 {
		random.Shuffle(len(sessions), func(i, j int) { sessions[i], sessions[j] = sessions[j], sessions[i] })
		known, heldOut := habitsOf(t, sessions[:len(sessions)/2]), habitsOf(t, sessions[len(sessions)/2:])
		compare := func(what string, forecast, found report.Estimate) {
			cases, off := float64(found.Cases), forecast.Value/found.Value-1
			t.Logf("%s for %.0f cases: forecast %.0f, found %.0f (%+.1f%%)",
				what, cases, cases*forecast.Value, cases*found.Value, 100*off)
			if forecast.Assumed || found.Assumed || math.Abs(off) > 0.5 {
				t.Errorf("%s: forecast %+v, found %+v", what, forecast, found)
			}
		}
		compare("seconds of waiting", known.Wait, heldOut.Wait)
		compare("added turns", known.TurnsPerDenial, heldOut.TurnsPerDenial)
	}
}
