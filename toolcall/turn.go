package toolcall

import "github.com/tidwall/gjson"

// Turn is one answer of the model. Parallel calls share one, which counts once.
type Turn struct {
	ID    string `json:"id"`
	Model string `json:"model,omitempty"`
	// InputTokens leaves out those that were read from the cache or written to it.
	InputTokens      int64 `json:"input_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	// OutputTokens includes the model's reasoning.
	OutputTokens int64    `json:"output_tokens"`
	DurationMS   float64  `json:"duration_ms,omitzero"`
	CostUSD      *float64 `json:"cost_usd,omitempty"`
}

// Tokens is the sum of all four kinds.
func (t *Turn) Tokens() int64 {
	return t.InputTokens + t.CacheReadTokens + t.CacheWriteTokens + t.OutputTokens
}

// TurnsIn reads a record's extra fields. Own is its "turn", which asked for the call, or nil. Others is its
// "other_turns": those of the session that called no tool, each of which goes with one call near it.
func TurnsIn(extra JSON) (own *Turn, others []Turn) {
	if found := gjson.Get(string(extra), "turn"); found.IsObject() {
		turn := turnOf(found)
		own = &turn
	}
	for _, found := range gjson.Get(string(extra), "other_turns").Array() {
		others = append(others, turnOf(found))
	}
	return own, others
}

func turnOf(object gjson.Result) (t Turn) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			t.ID = value.String()
		case "model":
			t.Model = value.Str
		case "input_tokens":
			t.InputTokens = max(value.Int(), 0)
		case "cache_read_tokens":
			t.CacheReadTokens = max(value.Int(), 0)
		case "cache_write_tokens":
			t.CacheWriteTokens = max(value.Int(), 0)
		case "output_tokens":
			t.OutputTokens = max(value.Int(), 0)
		case "duration_ms":
			t.DurationMS = max(value.Float(), 0)
		case "cost_usd":
			if value.Type == gjson.Number && value.Num >= 0 {
				t.CostUSD = new(value.Num)
			}
		}
		return true
	})
	return t
}
