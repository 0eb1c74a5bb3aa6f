package run

import "github.com/woulddeny/woulddeny/toolcall"

// Prices has models' prices by name.
type Prices map[string]Price

// Price is in dollars for one token of each kind.
type Price struct {
	Input      float64 `json:"input"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
	Output     float64 `json:"output"`
}

// Of is what a turn cost: as recorded, or else by its model's price. It is false if neither is known.
func (p Prices) Of(turn *toolcall.Turn) (dollars float64, known bool) {
	if turn.CostUSD != nil {
		return *turn.CostUSD, true
	}
	price, known := p[turn.Model]
	return float64(turn.InputTokens)*price.Input + float64(turn.CacheReadTokens)*price.CacheRead +
		float64(turn.CacheWriteTokens)*price.CacheWrite + float64(turn.OutputTokens)*price.Output, known
}
