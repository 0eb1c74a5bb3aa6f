package live_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay/live"
	"github.com/woulddeny/woulddeny/replay/plan"
)

func TestOtherPricesKeepTheRun(t *testing.T) {
	dir, files := t.TempDir(), t.TempDir()
	policy, prices := filepath.Join(files, "policy.yaml"), filepath.Join(files, "prices.json")
	testkit.OK(t, os.WriteFile(policy, []byte(budgetPolicy), 0o600))
	setPrice := func(price float64) {
		text := fmt.Sprintf(`{"m": {"input_cost_per_token": %v, "output_cost_per_token": 1}}`, price)
		testkit.OK(t, os.WriteFile(prices+".new", []byte(text), 0o600))
		testkit.OK(t, os.Rename(prices+".new", prices))
	}
	options := live.Options{Replay: true, Plan: plan.Plan{Candidates: []string{policy}, Prices: prices}}

	setPrice(1)
	s := serve(t, dir, options)
	first := s.caughtUp(t).Run
	expect := func(price float64) {
		t.Helper()
		judged := s.caughtUp(t).Run
		stored, err := store.Get(t.Context(), s.folder.Folder, func(db *store.Store) (*run.Run, error) {
			return db.Run("latest")
		})
		testkit.OK(t, err)
		if judged != first || s.Current().Prices["m"].Input != price || stored.Prices["m"].Input != price {
			t.Errorf("run %s has %v, stored %v; want run %s at %v",
				judged, s.Current().Prices, stored.Prices, first, price)
		}
	}
	setPrice(2)
	expect(2)

	s.stop()
	setPrice(3)
	s = serve(t, dir, options)
	expect(3)
}
