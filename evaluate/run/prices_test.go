package run

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

// somePrices are invented, and whole numbers so that the sums can be read.
const somePrices = `{
	"sample_spec": {"input_cost_per_token": 1, "output_cost_per_token": 1, "max_tokens": "a sentence"},
	"Big-1": {"litellm_provider": "anthropic", "input_cost_per_token": 10, "output_cost_per_token": 50,
		"cache_read_input_token_cost": 1, "cache_creation_input_token_cost": 12,
		"input_cost_per_token_above_200k_tokens": 20, "output_cost_per_token_above_200k_tokens": 75,
		"cache_read_input_token_cost_above_200k_tokens": 2, "input_cost_per_token_above_200k_tokens_priority": 99},
	"azure/big-1": {"litellm_provider": "azure", "input_cost_per_token": 11, "output_cost_per_token": 55},
	"xai/small": {"input_cost_per_token": "2", "output_cost_per_token": 3, "cache_read_input_token_cost": null},
	"gemini/flash": {"input_cost_per_token": 4, "output_cost_per_token": 4, "input_cost_per_token_cache_hit": 1},
	"eu.big-v1:0": {"litellm_provider": "bedrock_converse", "input_cost_per_token": 1, "output_cost_per_token": 2},
	"ranged": {"tiered_pricing": [{"range": [0, 1000], "input_cost_per_token": 1, "output_cost_per_token": 1},
		{"range": [1000, 1e6], "input_cost_per_token": 2, "output_cost_per_token": 2}]},
	"painter": {"output_cost_per_image": 1}, "half": {"input_cost_per_token": 1}, "note": "no entry",
	"zero": {"input_cost_per_token": 0, "output_cost_per_token": 0},
	"negative": {"input_cost_per_token": -1, "output_cost_per_token": 5},
	"twin": {"input_cost_per_token": 1, "output_cost_per_token": 1},
	"TWIN": {"input_cost_per_token": 2, "output_cost_per_token": 2}}`

func TestWhichPriceAModelHas(t *testing.T) {
	prices, err := parsePrices(somePrices)
	testkit.OK(t, err)
	const unknown = 0
	for model, want := range map[string]float64{
		"big-1": 73, "BIG-1[1M]": 73, "anthropic/big-1[1m]": 73, "azure/big-1": 88, "small": 9, "ranged": 4,
		"google/flash": 13, "models/flash": 13, "bedrock/eu.big-v1:0": 5,
		"big": unknown, "big-1-mini": unknown, "big-1-20260101": unknown, "big-1[fast]": unknown, "": unknown,
		"openrouter/big-1": unknown, "big-v1:0": unknown, "sample_spec": unknown, "painter": unknown,
		"half": unknown, "note": unknown, "zero": unknown, "negative": unknown, "twin": unknown,
	} {
		turn := toolcall.Turn{Model: model, InputTokens: 1, CacheReadTokens: 1, CacheWriteTokens: 1, OutputTokens: 1}
		if got, known := prices.Of(&turn); got != want || known != (want != unknown) {
			t.Errorf("%q: got %v, %v; want %v", model, got, known, want)
		}
	}
}

func TestALongPromptRaisesThePriceOfTheWholeTurn(t *testing.T) {
	prices, err := parsePrices(somePrices)
	testkit.OK(t, err)
	for want, turn := range map[float64]toolcall.Turn{
		200_000 + 50:        {Model: "big-1", CacheReadTokens: 200_000, OutputTokens: 1},
		20 + 2*200_000 + 75: {Model: "big-1", InputTokens: 1, CacheReadTokens: 200_000, OutputTokens: 1},
		2 * 1001:            {Model: "ranged", InputTokens: 1001},
		0.25:                {Model: "big-1", InputTokens: 1, CostUSD: new(0.25)},
	} {
		if got, _ := prices.Of(&turn); got != want {
			t.Errorf("%+v: got %v, want %v", turn, got, want)
		}
	}
}

func TestAStoredRunKeepsItsPrices(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.json")
	load := func(text string) (PriceList, error) {
		testkit.OK(t, os.WriteFile(path, []byte(text), 0o600))
		return LoadPrices(path)
	}
	list, err := load(somePrices)
	testkit.OK(t, err)
	stored, err := json.Marshal(Run{Question: Question{PriceList: list}})
	testkit.OK(t, err)
	var r Run
	testkit.OK(t, json.Unmarshal(stored, &r))
	testkit.OK(t, r.Restore())
	if !reflect.DeepEqual(r.Prices, list.Prices) {
		t.Errorf("got %v, want %v", r.Prices, list.Prices)
	}
	if again, _ := load("\ufeff" + somePrices + "\n"); !again.SamePrices(list) {
		t.Error("the layout of the file changes the prices")
	}
	for _, text := range []string{"", "model: 1", "[]", "{}", `{"m": {"input": 1}}`} {
		if _, err := load(text); err == nil || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzPrices(f *testing.F) {
	f.Add(somePrices)
	f.Fuzz(func(t *testing.T, text string) {
		prices, _ := parsePrices(text)
		if _, err := prices.pack(); err != nil {
			t.Fatal(err)
		}
		for model := range prices {
			turn := toolcall.Turn{Model: model, InputTokens: 300_000, OutputTokens: 1}
			if dollars, _ := prices.Of(&turn); dollars < 0 || math.IsNaN(dollars) {
				t.Errorf("%q costs %v", model, dollars)
			}
		}
	})
}
