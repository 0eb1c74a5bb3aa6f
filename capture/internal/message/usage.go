package message

import (
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Usage is a turn's tokens as a provider counts them.
type Usage struct {
	Input, CacheRead, CacheWrite, Output int64
}

// mostTokens is far beyond any turn, and keeps sums from overflowing.
const mostTokens = 1 << 40

// Count reads a number of tokens.
func Count(v gjson.Result) int64 { return min(max(v.Int(), 0), mostTokens) }

// Raise lifts a turn's counts to these. Logs repeat a turn's usage while it grows.
func (u Usage) Raise(t *toolcall.Turn) {
	t.InputTokens = max(t.InputTokens, u.Input)
	t.CacheReadTokens = max(t.CacheReadTokens, u.CacheRead)
	t.CacheWriteTokens = max(t.CacheWriteTokens, u.CacheWrite)
	t.OutputTokens = max(t.OutputTokens, u.Output)
}

// AnthropicUsage reads the Messages API's usage, whose input leaves out the cache and whose output includes thinking.
func AnthropicUsage(usage gjson.Result) (u Usage) {
	usage.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "input_tokens":
			u.Input = Count(value)
		case "cache_read_input_tokens":
			u.CacheRead = Count(value)
		case "cache_creation_input_tokens":
			u.CacheWrite = Count(value)
		case "output_tokens":
			u.Output = Count(value)
		}
		return true
	})
	return u
}
