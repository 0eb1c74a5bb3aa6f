package traces

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Where each instrumentation keeps the usage of a model's span. The input includes the cached tokens.
var (
	inputAttributes = []string{
		"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt",
	}
	outputAttributes = []string{
		"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion",
	}
	cacheReadAttributes = []string{
		"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
		"gen_ai.usage.input_tokens.cached", "llm.token_count.prompt_details.cache_read",
	}
	cacheWriteAttributes = []string{
		"gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens",
		"gen_ai.usage.cache_creation_input_tokens", "gen_ai.usage.input_tokens.cache_write",
		"llm.token_count.prompt_details.cache_write",
	}
	modelAttributes = []string{
		langfuseModel, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name",
	}
	costAttributes = []string{"gen_ai.usage.cost", "llm.cost.total"}
)

const (
	langfuseModel = "langfuse.observation.model.name"
	langfuseUsage = "langfuse.observation.usage_details"
)

// Spans of these operations and kinds may have a usage, which is a sum of turns or is no turn at all.
var (
	otherOperations = []string{"invoke_agent", "invoke_workflow", "create_agent", "embeddings"}
	otherKinds      = []string{"AGENT", "CHAIN", "WORKFLOW", "EMBEDDING", "RERANKER"}
)

// turn is the answer of a model that the span shows, if it has a usage.
func (s *span) turn() (turn toolcall.Turn, ok bool) {
	count := func(names []string) int64 { return message.Count(s.get(names...)) }
	usage := langfuseBuckets(reader.Unquoted(s.get(langfuseUsage)))
	if usage == (message.Usage{}) {
		usage = message.Inclusive(
			count(inputAttributes), count(cacheReadAttributes), count(cacheWriteAttributes), count(outputAttributes))
	}
	if usage == (message.Usage{}) || s.id == "" ||
		slices.Contains(otherOperations, s.get("gen_ai.operation.name").Str) || slices.Contains(otherKinds, s.kind()) {
		return turn, false
	}
	turn.ID, turn.Model = s.id, s.get(modelAttributes...).Str
	turn.CostUSD = message.Dollars(s.get(costAttributes...))
	turn.DurationMS = *cmp.Or(reader.MillisBetween(s.start, s.end), new(0.0))
	usage.Raise(&turn)
	return turn, true
}

// langfuseBuckets adds up Langfuse's usage details. Their names are free, and no token is in two of them.
func langfuseBuckets(details gjson.Result) (u message.Usage) {
	if details.Get("prompt_tokens").Exists() || details.Get("input_tokens_details").IsObject() {
		return message.UsageOf(details) // an SDK may send OpenAI's own form
	}
	details.ForEach(func(key, value gjson.Result) bool {
		name := strings.ToLower(key.Str)
		has := func(part string) bool { return strings.Contains(name, part) }
		switch {
		case has("total"):
		case has("cache") && (has("creation") || has("write")):
			u.CacheWrite += message.Count(value)
		case has("cache"):
			u.CacheRead += message.Count(value)
		case has("input"):
			u.Input += message.Count(value)
		case has("output"):
			u.Output += message.Count(value)
		}
		return true
	})
	return u
}
