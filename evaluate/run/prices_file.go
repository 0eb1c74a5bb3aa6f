package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/woulddeny/woulddeny/internal/text/textfile"
)

// largestPriceFile is many times the public one.
const largestPriceFile = 32 << 20

// lastPriceFile spares serve, which reads its files every second, from parsing the same text again.
var lastPriceFile atomic.Pointer[priceFile]

type priceFile struct {
	text string
	list PriceList
}

// LoadPrices reads a file in the format of LiteLLM's model_prices_and_context_window.json.
// Without a path there are no prices.
func LoadPrices(path string) (PriceList, error) {
	if path == "" {
		return PriceList{}, nil
	}
	text, err := textfile.Read(path, largestPriceFile)
	if err != nil {
		return PriceList{}, err
	}
	if last := lastPriceFile.Load(); last != nil && last.text == text {
		return last.list, nil
	}
	prices, err := parsePrices(text)
	if err != nil {
		return PriceList{}, fmt.Errorf("%s: %w", path, err)
	}
	list, err := prices.pack()
	if err == nil {
		lastPriceFile.Store(&priceFile{text: text, list: list})
	}
	return list, err
}

var errNoPrices = errors.New("no model has a price; write LiteLLM's format, as in " +
	`{"my-model": {"input_cost_per_token": 3e-6, "output_cost_per_token": 1.5e-5}}`)

func parsePrices(text string) (Prices, error) {
	var file any
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil, fmt.Errorf("prices must be JSON: %w", err)
	}
	models, _ := file.(map[string]any)
	delete(models, "sample_spec") // describes the fields
	prices, ambiguous := Prices{}, map[string]bool{}
	for model, value := range models {
		entry, _ := value.(map[string]any)
		price, known := priceEntry(entry).price()
		if !known {
			continue
		}
		name := strings.ToLower(model)
		if twin, seen := prices[name]; seen && !reflect.DeepEqual(twin, price) {
			ambiguous[name] = true
		}
		prices[name] = price
	}
	for name := range ambiguous {
		delete(prices, name)
	}
	if len(prices) == 0 {
		return nil, errNoPrices
	}
	return prices, nil
}

// A priceEntry is one model in the file, or one item of its tiered_pricing.
type priceEntry map[string]any

// The fields of an entry. A tier's have its size after these.
const (
	inputCost      = "input_cost_per_token"
	outputCost     = "output_cost_per_token"
	cacheReadCost  = "cache_read_input_token_cost"
	cacheWriteCost = "cache_creation_input_token_cost"
	// cacheHitCost is another name for cacheReadCost.
	cacheHitCost = "input_cost_per_token_cache_hit"
)

var tierField = regexp.MustCompile(`^` + inputCost + `(_above_(\d{1,9})(k?)_tokens)$`)

// price is false unless all of the entry's token prices can be read. The public file has zero for input and output
// where a model is not sold by the token, so that is no price either.
func (e priceEntry) price() (Price, bool) {
	var tiers []Tier
	for field, value := range e {
		if found := tierField.FindStringSubmatch(field); found != nil && value != nil {
			above, _ := strconv.ParseInt(found[2], 10, 64) // at most nine digits
			if found[3] == "k" {
				above *= 1000
			}
			tiers = append(tiers, Tier{Above: above, Price: e.withSuffix(found[1])})
		}
	}
	price := e.withSuffix("")
	if listed := e.listedTiers(); len(listed) > 0 {
		price, tiers = listed[0].Price, listed[1:]
	}
	slices.SortFunc(tiers, func(a, b Tier) int { return cmp.Compare(a.Above, b.Above) })
	price.Provider, _ = e["litellm_provider"].(string)
	price.Tiers = tiers
	return price, price.usable() && !slices.ContainsFunc(tiers, func(t Tier) bool { return !t.usable() })
}

// listedTiers reads tiered_pricing, whose items each have a range of prompt sizes, lowest first.
func (e priceEntry) listedTiers() (tiers []Tier) {
	items, _ := e["tiered_pricing"].([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		bounds, _ := fields["range"].([]any)
		if len(bounds) != 2 || math.IsNaN(amountOf(bounds[0])) {
			return nil // tiers of something else than tokens
		}
		tiers = append(tiers, Tier{Above: int64(amountOf(bounds[0])), Price: priceEntry(fields).withSuffix("")})
	}
	slices.SortStableFunc(tiers, func(a, b Tier) int { return cmp.Compare(a.Above, b.Above) })
	return tiers
}

// withSuffix is the price of one tier. What the tier does not state is as below it, or else the input's.
func (e priceEntry) withSuffix(tier string) Price {
	return Price{
		Input:      e.first(inputCost + tier),
		Output:     e.first(outputCost+tier, outputCost),
		CacheRead:  e.first(cacheReadCost+tier, cacheReadCost, cacheHitCost, inputCost+tier),
		CacheWrite: e.first(cacheWriteCost+tier, cacheWriteCost, inputCost+tier),
	}
}

// first is the amount in the first of the fields that is there, or NaN.
func (e priceEntry) first(fields ...string) float64 {
	for _, field := range fields {
		if e[field] != nil {
			return amountOf(e[field])
		}
	}
	return math.NaN()
}

// amountOf takes a number in quotes too, as LiteLLM does. It is NaN for what is no amount.
func amountOf(value any) float64 {
	amount, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	if err != nil || amount < 0 || math.IsInf(amount, 0) {
		return math.NaN()
	}
	return amount
}

func (p Price) usable() bool {
	return !math.IsNaN(p.Input+p.Output+p.CacheRead+p.CacheWrite) && p.Input+p.Output > 0
}
