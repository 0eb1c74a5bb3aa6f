package run

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Prices has models' prices by name, in lower case. It is shared, and never changed.
type Prices map[string]Price

// Price is in dollars for one token of each kind.
type Price struct {
	Input      float64 `json:"input"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
	Output     float64 `json:"output"`
	// Provider is whose price it is, if the file says.
	Provider string `json:"provider,omitempty"`
	// Tiers are in the order of their sizes.
	Tiers []Tier `json:"tiers,omitempty"`
}

// A Tier is the price of all of a turn's tokens if its prompt, cached or not, has more than Above.
type Tier struct {
	Above int64 `json:"above"`
	Price
}

// Of is what a turn cost: as recorded, or else by its model's price. It is false if neither is known.
func (p Prices) Of(turn *toolcall.Turn) (dollars float64, known bool) {
	if turn.CostUSD != nil {
		return *turn.CostUSD, true
	}
	model, known := p.find(turn.Model)
	price := model
	for _, tier := range model.Tiers {
		if turn.InputTokens+turn.CacheReadTokens+turn.CacheWriteTokens > tier.Above {
			price = tier.Price
		}
	}
	return float64(turn.InputTokens)*price.Input + float64(turn.CacheReadTokens)*price.CacheRead +
		float64(turn.CacheWriteTokens)*price.CacheWrite + float64(turn.OutputTokens)*price.Output, known
}

// makers are the providers that sell their own models, whose names often stand without a prefix.
var makers = []string{"anthropic", "openai", "gemini", "xai", "deepseek", "moonshot", "minimax", "zai", "mistral"}

// find tries other spellings of one model at one provider. It never drops a date or a version, and never takes
// the price of another provider than the one that is named.
func (p Prices) find(model string) (Price, bool) {
	if len(p) == 0 {
		return Price{}, false
	}
	name := strings.ToLower(strings.TrimSpace(model))
	if price, known := p[name]; known {
		return price, true
	}
	name = strings.TrimSuffix(name, "[1m]") // Claude Code's mark for the long context, which the tiers price
	if price, known := p[name]; known {
		return price, true
	}
	provider, bare, prefixed := strings.Cut(name, "/")
	if !prefixed {
		for _, maker := range makers {
			if price, known := p[maker+"/"+name]; known {
				return price, true
			}
		}
		return Price{}, false
	}
	if provider == "google" || provider == "models" { // the second is how Gemini's API names them
		if price, known := p["gemini/"+bare]; known {
			return price, true
		}
		provider = "vertex_ai"
	}
	if price, known := p[bare]; known && price.isFrom(provider) {
		return price, true
	}
	return Price{}, false
}

// isFrom knows that LiteLLM splits a provider into kinds, as in bedrock_converse and vertex_ai-language-models.
func (p Price) isFrom(provider string) bool {
	family, _, _ := strings.Cut(p.Provider, "-")
	return p.Provider == "" || p.Provider == provider || strings.TrimSuffix(family, "_converse") == provider
}

// PriceList is a run's prices. The public table has thousands of models, so it is stored compressed, and
// unpacked only when the run is restored.
type PriceList struct {
	Prices Prices `json:"-"`
	// PackedPrices is equal for equal prices.
	PackedPrices []byte `json:"packed_prices,omitempty"`
}

func (p Prices) pack() (PriceList, error) {
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(out).Encode(p), out.Close())
	return PriceList{Prices: p, PackedPrices: packed.Bytes()}, err
}

// SamePrices reports whether two lists price alike.
func (l PriceList) SamePrices(other PriceList) bool {
	return bytes.Equal(l.PackedPrices, other.PackedPrices)
}

// RestorePrices unpacks the prices of a run that was stored.
func (l *PriceList) RestorePrices() error {
	if l.Prices != nil || l.PackedPrices == nil {
		return nil
	}
	in, err := gzip.NewReader(bytes.NewReader(l.PackedPrices))
	if err == nil {
		err = json.NewDecoder(in).Decode(&l.Prices)
	}
	if err != nil {
		return fmt.Errorf("its stored prices are damaged: %w", err)
	}
	return nil
}
