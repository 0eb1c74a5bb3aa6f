// Package reader is what the readers of all formats share.
//
// A [Format] reads an [Input] as lines, values or documents, and hands what it finds to a [Sink]. A format whose
// results come after their calls holds the calls in a [Queue] meanwhile. Every call of every format leaves through
// [Sink.Accept], and everything that cannot be read through [Sink.Reject].
//
// All that a reader remembers belongs to its one call of Read, so several files can be read at once.
package reader

import (
	"regexp"
	"strings"
	"sync"
)

// A Format is one way in which programs record tool calls.
type Format struct {
	// Name is what --from takes and reports show. Aliases are other spellings that --from takes.
	Name    string
	Aliases []string
	// Title completes "it looks like …".
	Title string
	// Recognise reports whether a file that starts this way is in the format.
	Recognise func(Head) bool
	// Read hands over the calls of a file in traffic order. It rejects a bad record and goes on.
	// It returns an error if the sink does, or if the rest of the file cannot be read.
	Read     func(in *Input, out *Sink) error
	Remedies Remedies
}

// Remedies tell the user how to make a format's producer record what its calls lack. Any may be empty.
type Remedies struct {
	Arguments, Session, Time string
}

// Head is the start of a file. It may end in the middle of a value.
type Head struct {
	Text string
	// Map is the user's --map.
	Map map[string]string
}

// Start is at most the first size bytes.
func (h Head) Start(size int) string { return h.Text[:min(len(h.Text), size)] }

var (
	jsonStart      = regexp.MustCompile(`(?m)^\s*(data: ?)?(\{\s*("|$)|\[\s*(\{|\[|\]|$))`)
	multilineStart = regexp.MustCompile(`^\s*(\[|\{\s*\n\s*["}]|\{[^\n]*[,\[{]\s*\n\s+["{])`)
)

// IsJSON reports whether one of the first lines starts a list or an object.
func (h Head) IsJSON() bool { return jsonStart.MatchString(h.Start(4 << 10)) }

// StartsAsJSON is [Head.IsJSON] for a file that has no other text before its JSON.
func (h Head) StartsAsJSON() bool {
	return h.IsJSON() && strings.IndexAny(strings.TrimSpace(h.Text), "{[") == 0
}

// SpansLines reports whether the file is a list, or has values that take several lines, and so is not JSON Lines.
func (h Head) SpansLines() bool { return multilineStart.MatchString(h.Start(8 << 10)) }

// JSONWith recognises JSON in which any of the patterns is found.
// JSON inside a string has its quotes escaped, so a pattern with quotes does not find it.
func JSONWith(patterns ...string) func(Head) bool {
	matches := TextWith(patterns...)
	return func(head Head) bool { return head.IsJSON() && matches(head) }
}

// TextWith recognises any text in which one of the patterns is found.
func TextWith(patterns ...string) func(Head) bool {
	// Most commands read no traffic, and should not pay for every format's patterns when they start.
	compiled := sync.OnceValue(func() (all []*regexp.Regexp) {
		for _, pattern := range patterns {
			all = append(all, regexp.MustCompile(pattern))
		}
		return all
	})
	return func(head Head) bool {
		for _, pattern := range compiled() {
			if pattern.MatchString(head.Text) {
				return true
			}
		}
		return false
	}
}

// UnknownFormatError says that a file is in none of the formats.
type UnknownFormatError struct {
	// LooksLike completes "it looks like …".
	LooksLike string
	// MentionsTools says that it may be traffic in a form that is not understood.
	MentionsTools bool
}

func (u UnknownFormatError) Error() string { return "it looks like " + u.LooksLike }
