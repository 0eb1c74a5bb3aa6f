package proxy

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/sse"
	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	// maxMessage is the most that is held to be read. A longer message flows through.
	maxMessage = toolcall.MaxSize
	// endSize is how much is kept of each end of such a message.
	endSize = 4 << 10
	// largestReused is the most memory that one message leaves to the next.
	largestReused = 1 << 20
)

// A message is the text of a JSON-RPC message or batch, or the two ends of one that is too large.
type message struct {
	text, tail string
	tooLarge   bool
	// discarded says that a message that was too large has not been passed on.
	discarded bool
}

// parts returns the message, or those of a batch, if it is within the limits and valid.
func (m message) parts() (_ []gjson.Result, readable bool) {
	if !m.tooLarge && strings.TrimSpace(m.text) == "" {
		return nil, true
	}
	// Depth comes first because gjson.Valid recurses.
	if m.tooLarge || jsontree.Deeper(m.text, toolcall.MaxDepth) || !utf8.ValidString(m.text) || !gjson.Valid(m.text) {
		return nil, false
	}
	return gjson.Parse(m.text).Array(), true
}

func (m message) head() gjson.Result { return gjson.Parse(m.text[:min(len(m.text), endSize)]) }

func (m message) end() string {
	if m.tooLarge {
		return m.tail
	}
	return m.text[max(0, len(m.text)-endSize):]
}

// A framing is fed a stream in pieces. It says how much of a piece completes the current message, or -1.
type framing func(piece []byte) int

func byEvent() framing { return new(sse.Framer).End }

// eventData is the message that a server-sent event carries.
func eventData(event message) message {
	event.text = sse.Parse(event.text).Data
	return event
}

func wholeBody([]byte) int { return -1 }

// A watcher is shown each message before its end is written, and may give other bytes in its place.
type watcher struct {
	see func(message) (instead string, replaced bool)
	// strict says that a message too large to be read must not flow through.
	strict func() bool
}

// relay copies src to dst, unchanged unless the watcher says otherwise.
func relay(dst io.Writer, src io.Reader, frame framing, w watcher) error {
	r := relayer{dst: dst, watcher: w}
	buffer := buffers.Get()
	defer buffers.Put(buffer)
	for {
		n, readErr := src.Read(buffer)
		for rest := buffer[:n]; len(rest) > 0; {
			size := frame(rest)
			last := size >= 0
			if !last {
				size = len(rest)
			}
			if err := r.take(rest[:size], last); err != nil {
				return err
			}
			rest = rest[size:]
		}
		if readErr != nil {
			if err := r.take(nil, true); err != nil {
				return err
			}
			if errors.Is(readErr, io.EOF) {
				return nil
			}
			return readErr
		}
	}
}

const bufferSize = 32 << 10

// bufferPool spares each HTTP request two buffers, which would be most of its garbage.
type bufferPool struct{ pool sync.Pool }

var buffers = &bufferPool{pool: sync.Pool{New: func() any { return new([bufferSize]byte) }}}

func (b *bufferPool) Get() []byte       { return b.pool.Get().(*[bufferSize]byte)[:] }
func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }

type relayer struct {
	dst io.Writer
	watcher
	// discarding says that the message is too large and must not flow through.
	discarding bool
	// held is the message so far. Once that is too large, it is only its last bytes, and head is set.
	held []byte
	head string
}

// take is given the next piece of a message, and whether that is its last.
func (r *relayer) take(piece []byte, last bool) error {
	if r.head == "" && len(r.held)+len(piece) > maxMessage {
		if err := r.overflow(); err != nil {
			return err
		}
	}
	r.held = append(r.held, piece...)
	var out []byte
	if r.head != "" {
		out = r.forwardTooLarge(piece, last)
	} else if last && len(r.held) > 0 {
		out = r.forwardWhole()
	}
	var err error
	if len(out) > 0 {
		_, err = r.dst.Write(out)
	}
	if last {
		r.head, r.held = "", r.held[:0]
		if cap(r.held) > largestReused {
			r.held = nil
		}
	}
	return err
}

// overflow stops holding a message that has become too large. From here on it flows through or is discarded.
func (r *relayer) overflow() error {
	r.discarding = r.strict()
	if !r.discarding {
		if _, err := r.dst.Write(r.held); err != nil {
			return err
		}
	}
	r.head, r.held = string(r.held[:endSize]), bytes.Clone(r.held[len(r.held)-endSize:])
	return nil
}

// forwardTooLarge gives what to write for a piece of a message that is too large.
func (r *relayer) forwardTooLarge(piece []byte, last bool) []byte {
	r.held = r.held[len(r.held)-endSize:]
	instead := ""
	if last {
		instead, _ = r.see(message{text: r.head, tail: string(r.held), tooLarge: true, discarded: r.discarding})
	}
	if r.discarding {
		return []byte(instead)
	}
	return piece
}

// forwardWhole gives what to write for the complete message that is held.
func (r *relayer) forwardWhole() []byte {
	if instead, replaced := r.see(message{text: string(r.held)}); replaced {
		return []byte(instead)
	}
	return r.held
}
