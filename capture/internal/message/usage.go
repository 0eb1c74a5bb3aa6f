package message

import (
	"math"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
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

// Inclusive is the usage of a provider whose input counts the cached tokens too.
// Where those are more than the input, a gateway has passed on a count that leaves them out.
func Inclusive(input, cacheRead, cacheWrite, output int64) Usage {
	if cached := cacheRead + cacheWrite; cached <= input {
		input -= cached
	}
	return Usage{Input: input, CacheRead: cacheRead, CacheWrite: cacheWrite, Output: output}
}

// UsageOf reads the usage object of any model API, which it tells by the names in it.
func UsageOf(usage gjson.Result) Usage {
	v := reader.ObjectOf(usage)
	count := func(paths ...string) int64 { return Count(v.First(paths...)) }
	switch {
	case v.Get("prompt_tokens").Exists(): // Chat Completions
		input := count("prompt_tokens")
		return Inclusive(input,
			count("prompt_tokens_details.cached_tokens", "cache_read_input_tokens"),
			count("prompt_tokens_details.cache_write_tokens", "cache_creation_input_tokens"),
			// Some compatible servers count reasoning in the total alone.
			max(count("completion_tokens"), count("total_tokens")-input))
	case v.Get("input_tokens_details").Exists(): // Responses
		return Inclusive(count("input_tokens"), count("input_tokens_details.cached_tokens"),
			count("input_tokens_details.cache_write_tokens"), count("output_tokens"))
	case v.Get("cached_input_tokens").Exists(): // Codex
		return Inclusive(count("input_tokens"), count("cached_input_tokens"),
			count("cache_write_input_tokens"), count("output_tokens"))
	case v.Get("inputTokens").Exists(): // Bedrock's Converse
		return Usage{
			Input: count("inputTokens"), Output: count("outputTokens"),
			CacheRead: count("cacheReadInputTokens"), CacheWrite: count("cacheWriteInputTokens"),
		}
	case v.Get("cacheRead").Exists(): // pi
		return Usage{
			Input: count("input"), Output: count("output"),
			CacheRead: count("cacheRead"), CacheWrite: count("cacheWrite"),
		}
	case v.First("promptTokenCount", "prompt_token_count", "cached").Exists(): // Gemini's API, its SDK and its CLI
		return Inclusive(
			count("promptTokenCount", "prompt_token_count", "input")+
				count("toolUsePromptTokenCount", "tool_use_prompt_token_count", "tool"),
			count("cachedContentTokenCount", "cached_content_token_count", "cached"), 0,
			count("candidatesTokenCount", "candidates_token_count", "output")+
				count("thoughtsTokenCount", "thoughts_token_count", "thoughts"))
	}
	return AnthropicUsage(usage)
}

// Dollars reads a recorded cost. Logs have 0 for a model whose price they lack, so that is no cost.
func Dollars(v gjson.Result) *float64 {
	if cost := v.Float(); cost > 0 && !math.IsInf(cost, 0) {
		return &cost
	}
	return nil
}
