package formats

import (
	"bufio"
	"bytes"
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	// longestKey bounds how much of a value is needed to tell its kind.
	longestKey = 64
	// mostTrials bounds the values of one kind that are read a second time, and mostKinds the kinds.
	mostTrials, mostKinds = 50, 64
)

// strangers is written a file, and finds the JSON values that hold calls in another format than the file's.
// A value is a line, with the lines after it that are indented or close a bracket.
//
// To try every value in every format would be slow. But a producer starts them with the same few keys, so values
// with the same first key are one kind, and a kind is tried only until one of its calls tells whose it is.
type strangers struct {
	found []*valueKind

	ctx     context.Context
	format  reader.Format
	tempDir string
	kinds   map[string]*valueKind
	// number is that of the current line, and start that of the line on which the current value starts.
	number, start int64
	midLine       bool
	value         []byte
	// passing says that the rest of the current value does not matter.
	passing bool
}

type valueKind struct {
	trials int
	// Of a kind in another format: that format's title, the first line with a call, and how many more there are.
	title       string
	line, later int64
}

func newStrangers(ctx context.Context, format reader.Format, tempDir string) *strangers {
	return &strangers{ctx: ctx, format: format, tempDir: tempDir, kinds: map[string]*valueKind{}}
}

func (s *strangers) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if !s.midLine {
			s.number++
			if strings.IndexByte(" \t\r\n}]", part[0]) < 0 {
				s.endValue()
			}
		}
		s.midLine = part[len(part)-1] != '\n'
		if !s.passing {
			s.value = append(s.value, part...)
			s.passing = len(s.value) > toolcall.MaxSize || len(s.value) >= longestKey && s.openKind() == nil
		}
	}
	return len(p), nil
}

// finish tries the last value, unless it is the only one, and so is what told the file's format.
func (s *strangers) finish() {
	if s.start > 1 {
		s.endValue()
	}
}

// openKind is the kind of the current value, or nil if there is nothing more to learn about it.
func (s *strangers) openKind() *valueKind {
	key, _, hasKey := bytes.Cut(s.value[:min(len(s.value), longestKey)], []byte(":"))
	if !hasKey || !bytes.Contains(key, []byte("{")) {
		return nil
	}
	kind := s.kinds[string(key)]
	if kind == nil && len(s.kinds) < mostKinds {
		kind = &valueKind{}
		s.kinds[string(key)] = kind
	}
	if kind == nil || kind.trials >= mostTrials && kind.title == "" {
		return nil
	}
	return kind
}

func (s *strangers) endValue() {
	if kind := s.openKind(); !s.passing && kind != nil && hasCallSign(s.value) {
		s.try(kind, string(s.value))
	}
	s.value = s.value[:0]
	s.start = s.number
	s.passing = false
}

func (s *strangers) try(kind *valueKind, value string) {
	if kind.title != "" {
		kind.later++
		return
	}
	kind.trials++
	head := reader.Head{Text: value[:min(len(value), reader.BufferSize)]}
	other, recognised := choose("", head)
	switch {
	case !recognised:
	case other.Name == s.format.Name:
		kind.trials = mostTrials
	case other.Name == "chat" && !isExchange(value): // most formats quote a model's messages somewhere
	case s.read(other, value).Calls == 0:
	default:
		if own := s.read(s.format, value); own.Calls > 0 || own.Rejected > 0 || s.wraps(other, head) {
			kind.trials = mostTrials
			return
		}
		kind.title, kind.line = other.Title, s.start
		s.found = append(s.found, kind)
	}
}

// isExchange reports whether a value is itself a request to a model, a response, or both.
func isExchange(value string) bool {
	return reader.First(gjson.Parse(value), "messages", "choices", "contents", "candidates", "role", "object",
		"request.messages", "response.choices", "response.messages", "steps.0.response").Exists()
}

// wraps reports whether the value is the file's own, though a format that is tried earlier takes it too.
func (s *strangers) wraps(other reader.Format, head reader.Head) bool {
	return other.Name != "calls" && s.format.Name != "chat" && s.format.Recognise(head)
}

// read is what a format finds in one value.
func (s *strangers) read(format reader.Format, value string) record.Source {
	out := reader.NewSink(s.ctx, "", "", func(*record.Record) error { return nil })
	in := &reader.Input{Reader: bufio.NewReader(strings.NewReader(value)), TempDir: s.tempDir}
	_ = format.Read(in, out) // a value that cannot be read has no calls
	return out.Source
}
