package reader

import (
	"math/bits"
	"regexp"
	"strings"
	"sync"
)

// A mark is what a producer writes in place of something that it left out.
type mark struct {
	// The patterns are too slow to run on every value, so one runs only near one of its hints.
	hints   []string
	pattern *regexp.Regexp
}

// wholeString matches a word that is all of a JSON string, also in JSON inside a string. A key is no value.
func wholeString(word string) string { return `"(?:` + word + `)\\*"\s*[,}\]]` }

// partMarks are found inside a value's JSON. Prose can hold the same words, so each needs its brackets, its
// figure or a string of its own.
var partMarks = sync.OnceValue(func() []mark {
	const (
		units    = `(?:chars|characters|tokens|bytes|lines)`
		ellipsis = `(?:\.\.\.|…)`
	)
	newMark := func(hints []string, patterns ...string) mark {
		return mark{hints: hints, pattern: regexp.MustCompile(strings.Join(patterns, "|"))}
	}
	return []mark{
		newMark([]string{"EDACTED", "edacted"},
			`[\[<](?:[A-Z_]+[ _:-])?REDACTED(?:[ _:-][\w :.-]{1,40})?[\]>]`,
			`[\[<][Rr]edacted[\]>]|__REDACTED__|\*REDACTED\*|REDACTED_BY_LITEL|=REDACTED\b`,
			wholeString(`REDACTED|[Rr]edacted|(?i:redacted[ -]by[ -]\w+|[\[<]redacted[ :][^"]{1,40}[\]>])`)),
		newMark([]string{"ncated", "NCATED"},
			`(?i:[\[(<…] ?\d[\d,]* (?:more )?`+units+` truncated ?[\])>…])`,
			`(?i:`+ellipsis+` ?[\[(<](?:\w+ )?truncated[^"\])>]{0,40}[\])>])`,
			`(?i:[\[<](?:\w+ )?truncated[^"\]>]{0,80}[\]>]\\*")`,
			`(?i:`+ellipsis+` ?truncated\\*")`,
			`\(litellm_truncated|\[CONTENT TRUNCATED\]|Observation truncated due to length`),
		newMark([]string{"[... omitted"}, `\[\.\.\. omitted \d+ of \d+ lines \.\.\.\]`),
		newMark([]string{"[Filtered]", "[FILTERED]", "[Scrubbed", "[MASKED]"},
			`\[(?:Filtered|FILTERED|MASKED|Scrubbed due to [^\]]*)\]`),
		newMark([]string{`"***`}, wholeString(`\*{3,}`)),
		// In place of a value, Presidio puts its kind, Claude Code a preview, and Langfuse its own failure.
		newMark([]string{"_ADDRESS", "_NUMBER", "_CARD", "_SSN", "persisted-", "not serial", "fully masked"},
			`<(?:EMAIL_ADDRESS|PHONE_NUMBER|CREDIT_CARD|US_SSN|not serializable)>|"<persisted-output>`,
			`<fully masked due to failed mask function>`),
	}
})

// The marks of a text that is no JSON: in place of all of it, and of its end.
var (
	hiddenWhole = regexp.MustCompile(`^(?i:[<\[]?redacted[>\]]?)$`)
	hiddenEnd   = regexp.MustCompile(`(?i:(?:\.\.\.|…) ?[\[(<]?truncated[^\n]{0,40}|[\[<]truncated[^\n]{0,40}[\]>])$`)
)

// isHidden reports whether a text is a mark, or ends in one.
func isHidden(text string) bool {
	const longestMark = 64
	end := strings.TrimSpace(text[max(0, len(text)-longestMark):])
	isStars := len(end) >= len("***") && strings.Trim(text, "*") == ""
	if isStars || len(end) <= len("[redacted]") && hiddenWhole.MatchString(end) {
		return true
	}
	return saysTruncated(end) && hiddenEnd.MatchString(end)
}

func saysTruncated(text string) bool {
	const word = "truncated"
	for at := 0; at+len(word) <= len(text); at++ {
		if (text[at] == 't' || text[at] == 'T') && strings.EqualFold(text[at:at+len(word)], word) {
			return true
		}
	}
	return false
}

// Go escapes angle brackets in JSON, and Python all that is not ASCII.
var unescapeMarks = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u2026`, "…")

// A hint is one of a mark's.
type hint struct {
	text string
	mark mark
}

// A hintIndex has, for the hash of three bytes, a bit for each hint that has them at its first or second place.
// Every hint has four bytes or more, so a look at every other place of a text misses none.
type hintIndex struct {
	hints []hint
	table [1 << hashBits]uint32
}

var allHints = sync.OnceValue(func() *hintIndex {
	index := new(hintIndex)
	for _, m := range partMarks() {
		for _, text := range m.hints {
			bit := uint32(1) << len(index.hints)
			index.table[hashOf(text)] |= bit
			index.table[hashOf(text[1:])] |= bit
			index.hints = append(index.hints, hint{text: text, mark: m})
		}
	}
	return index
})

// hashBits keeps the table within the processor's first cache.
const hashBits = 12

// hashOf is the Fibonacci hash of a text's first three bytes.
func hashOf(text string) uint32 {
	const goldenRatio = 0x9E3779B1
	return (uint32(text[2])<<16 | uint32(text[1])<<8 | uint32(text[0])) * goldenRatio >> (32 - hashBits)
}

// in gives a bit for each hint that a text holds.
func (x *hintIndex) in(text string) (found uint32) {
	for at := 0; at+2 < len(text); at += 2 {
		if possible := x.table[hashOf(text[at:at+3])]; possible != 0 {
			found |= x.near(text, at, possible&^found)
		}
	}
	return found
}

// near keeps the bits of those hints that start at a place or just before it.
func (x *hintIndex) near(text string, at int, possible uint32) (found uint32) {
	for ; possible != 0; possible &= possible - 1 {
		i := bits.TrailingZeros32(possible)
		if h := x.hints[i].text; strings.HasPrefix(text[at:], h) || strings.HasPrefix(text[max(0, at-1):], h) {
			found |= 1 << i
		}
	}
	return found
}

// IsPartlyHidden reports whether something inside a JSON value was redacted or cut short.
func IsPartlyHidden(raw string) bool {
	// Every value of every call comes here, so one pass finds all hints. BenchmarkAccept shows the cost.
	index := allHints()
	for found := index.in(raw); found != 0; found &= found - 1 {
		if h := index.hints[bits.TrailingZeros32(found)]; h.mark.foundNear(h.text, raw) {
			return true
		}
	}
	return false
}

// foundNear searches a stretch from each hint on, so that a text full of hints is still searched about once.
func (m mark) foundNear(hint, raw string) bool {
	const stretch, margin = 400, 100
	for from := 0; from < len(raw); {
		at := strings.Index(raw[from:], hint)
		if at < 0 {
			return false
		}
		at += from
		from = at + stretch
		if m.pattern.MatchString(unescapeMarks.Replace(raw[max(0, at-margin):min(len(raw), from+margin)])) {
			return true
		}
	}
	return false
}
