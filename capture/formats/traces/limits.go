package traces

import (
	"math/bits"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// OpenTelemetry's entry in a trace state has a threshold (th), or in older SDKs a power of two (p). Zero keeps all.
var samplingState = regexp.MustCompile(`(?:^|,)\s*ot=(?:[^,]*;)?(?:th:0*[1-9a-fA-F]|p:0*[1-9])`)

// Where samplers write the share of traces that they keep, and for how many traces a kept one stands.
var (
	sampleShareAttributes = []string{"sampling.probability", "logfire.sample_rate", "sentry.sample_rate"}
	sampleCountAttributes = []string{"SampleRate", "sampleRate"}
)

// isSampled reports whether the span says that other traces were thrown away.
func (s *span) isSampled() bool {
	if s.traceState != "" && samplingState.MatchString(s.traceState) {
		return true
	}
	switch s.get("sampler.type").Str { // Jaeger
	case "ratelimiting", "lowerbound":
		return true
	case "probabilistic":
		return s.get("sampler.param").Float() < 1
	}
	share := s.get(sampleShareAttributes...)
	return share.Exists() && share.Float() < 1 || s.get(sampleCountAttributes...).Float() > 1
}

// otherWork starts the names of attributes that show a span to be something other than a tool.
var otherWork = []string{"llm.", "gen_ai.usage.", "gen_ai.prompt.", "http.", "db.", "retrieval.", "embedding."}

const droppedAttributesDoubt = "a span lost attributes to a limit, and may be a tool call that cannot be recognised; " +
	"raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and record again"

// mayHideCall reports whether the attributes that a span lost may be those that made it a call.
func (s *span) mayHideCall() bool {
	if !s.lostAttributes || s.layer() != otherSpan || s.kind() != "" {
		return false
	}
	for name := range s.attributes {
		if hasAnyPrefix(name, otherWork) {
			return false
		}
	}
	return true
}

// A lengthLimit finds out whether a file's attributes were cut to a length, which SDKs do without leaving a mark.
// If so, no attribute is longer, and those that reach it have lost their ends.
type lengthLimit struct {
	// longest is in characters, and count is how many attributes are that long.
	longest, count int
	// cutJSON says that one of them is JSON without its end.
	cutJSON bool
}

func (l *lengthLimit) observe(s *span) {
	for _, value := range s.attributes {
		if value.Type != gjson.String || len(value.Str) < l.longest {
			continue
		}
		length := utf8.RuneCountInString(value.Str)
		if length > l.longest {
			*l = lengthLimit{longest: length}
		}
		if length == l.longest {
			l.count++
			isOpen := !strings.HasSuffix(value.Str, "}") && !strings.HasSuffix(value.Str, "]")
			l.cutJSON = l.cutJSON || isOpen && hasAnyPrefix(value.Str, jsonStarts) && !gjson.Valid(value.Str)
		}
	}
}

// merge adds what was observed of other spans.
func (l *lengthLimit) merge(other lengthLimit) {
	switch {
	case other.longest > l.longest:
		*l = other
	case other.longest == l.longest:
		l.count += other.count
		l.cutJSON = l.cutJSON || other.cutJSON
	}
}

var jsonStarts = []string{`{"`, `[{"`}

// isUsualLimit reports whether people would choose a length as a limit.
func isUsualLimit(length int) bool {
	const shortest, roundStep, newRelic = 128, 500, 4095
	return length >= shortest && (bits.OnesCount(uint(length)) == 1 || length%roundStep == 0 || length == newRelic)
}

// apply makes a text unknown if the limit has cut it.
func (l *lengthLimit) apply(value toolcall.JSON) toolcall.JSON {
	isLikely := l.count > 1 && isUsualLimit(l.longest)
	if !l.cutJSON && !isLikely || len(value) < l.longest {
		return value
	}
	content := gjson.Parse(string(value)).Str
	if utf8.RuneCountInString(content) != l.longest || reader.IsJSON(content) {
		return value
	}
	// Digests and tokens have such lengths by nature.
	if !l.cutJSON && l.longest <= longestToken && !strings.ContainsAny(content, " \n") {
		return value
	}
	return reader.Unknown
}

// longestToken is the length of a 1024-bit value in hex.
const longestToken = 256
