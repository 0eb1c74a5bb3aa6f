// Package sse reads server-sent events.
//
// Libraries hand over parsed events and drop the bytes that carried them. The proxy must forward exactly those bytes,
// and a keep-alive at once, so this package finds where an event ends apart from parsing it.
package sse

import (
	"bufio"
	"io"
	"iter"
	"strings"
)

// Event is what one frame of a stream says.
type Event struct {
	// Name and ID are empty if the frame gives none.
	Name, ID string
	// Data is the frame's data lines, joined by line feeds.
	Data string
}

// A Framer cuts a stream into frames as it arrives. A frame is an event with the empty line that ends it.
// A comment between events is a frame of its own, so that keep-alives are not held. The zero value is ready to use.
type Framer struct {
	inEvent, inLine, afterCR bool
}

// End takes the next piece of the stream. It returns how many of its bytes complete the current frame, or -1 if the
// frame goes on. The rest of the piece must be passed again. Lines may end in LF, CR or both.
func (f *Framer) End(piece []byte) int {
	for i, b := range piece {
		endsCRLF := f.afterCR && b == '\n'
		f.afterCR = b == '\r'
		switch {
		case !isLineEnd(rune(b)):
			if !f.inLine && b != ':' {
				f.inEvent = true
			}
			f.inLine = true
		case f.inEvent && (f.inLine || endsCRLF):
			f.inLine = false
		default:
			f.inEvent, f.inLine = false, false
			if f.afterCR && i+1 < len(piece) && piece[i+1] == '\n' {
				f.afterCR = false
				return i + 2
			}
			return i + 1
		}
	}
	return -1
}

func isLineEnd(r rune) bool { return r == '\r' || r == '\n' }

// lines gives the lines of a frame that are not empty.
func lines(frame string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.TrimPrefix(frame, "\ufeff"), isLineEnd)
}

// Field splits one line. The name of a comment is empty, and ok is false for a line without a colon.
func Field(line string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(line, ":")
	return name, strings.TrimPrefix(value, " "), ok
}

// Parse reads one frame.
func Parse(frame string) Event {
	var event Event
	var data []string
	for line := range lines(frame) {
		switch name, value, _ := Field(line); name {
		case "data":
			data = append(data, value)
		case "event":
			event.Name = value
		case "id":
			event.ID = value
		}
	}
	event.Data = strings.Join(data, "\n")
	return event
}

// WithData is the frame with other data in it, or with none. It keeps the event's name, id and retry time.
func WithData(frame, data string) string {
	var out strings.Builder
	for line := range lines(frame) {
		if name, _, ok := Field(line); ok && (name == "id" || name == "event" || name == "retry") {
			out.WriteString(line + "\n")
		}
	}
	for line := range strings.Lines(data) {
		out.WriteString("data: " + strings.TrimSpace(line) + "\n")
	}
	return out.String() + "\n"
}

// Events gives the events of a stream that have data, also one that the end of the stream cuts short.
// A frame of more than limit bytes ends it with [bufio.ErrTooLong].
func Events(r io.Reader, limit int) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		frames := bufio.NewScanner(r)
		frames.Buffer(nil, limit)
		frames.Split(splitFrames())
		for frames.Scan() {
			if event := Parse(frames.Text()); event.Data != "" && !yield(event, nil) {
				return
			}
		}
		if err := frames.Err(); err != nil {
			yield(Event{}, err)
		}
	}
}

func splitFrames() bufio.SplitFunc {
	var framer Framer
	seen := 0 // bytes of the current frame that the framer has had
	return func(data []byte, atEOF bool) (advance int, frame []byte, err error) {
		size := len(data)
		if end := framer.End(data[seen:]); end >= 0 {
			size = seen + end
		} else if !atEOF || size == 0 {
			seen = size
			return 0, nil, nil
		}
		seen = 0
		return size, data[:size], nil
	}
}
