package intake

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/woulddeny/woulddeny/toolcall"
)

// input is a file after decompression, as UTF-8.
type input struct {
	*bufio.Reader
	Options
	// oversized, if set, reads a list or object that is past the size limit. Otherwise it is rejected.
	oversized func(*scanner) error
}

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB per call", toolcall.MaxSize>>20)

// head is the start of the file.
func (in *input) head() []byte {
	head, _ := in.Peek(in.Size()) // an error comes up again when the file is read
	return head
}

// lines hands over each line that is not blank. A line past the limit is rejected without being held.
func (in *input) lines(out *sink, each func(line int64, text string) error) error {
	var long []byte
	for line, tooLarge := int64(1), false; ; {
		part, err := in.ReadSlice('\n')
		if len(long) > 0 || errors.Is(err, bufio.ErrBufferFull) {
			if tooLarge = tooLarge || len(long)+len(part) > toolcall.MaxSize+len("\r\n"); !tooLarge {
				long = append(long, part...)
			} else if in.oversized != nil && (long[0] == '{' || long[0] == '[') {
				s := scanner{in: in.Reader, line: line}
				if s.rewind(append(long, part...)); in.oversized(&s) != nil {
					return cmp.Or(out.stop, errors.New("the JSON is cut short"))
				}
				line, long, tooLarge = s.line, long[:0], false
				continue
			}
			if part = long; errors.Is(err, bufio.ErrBufferFull) {
				continue
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		// Files that were joined with cat have a byte order mark at each seam.
		if text := bytes.TrimSpace(bytes.TrimPrefix(part, []byte("\ufeff"))); tooLarge {
			out.reject(line, errTooLarge)
		} else if len(text) > 0 {
			if err := each(line, string(text)); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
		line, long, tooLarge = line+1, long[:0], false
	}
}

var spansLines = regexp.MustCompile(`^\s*(\[|\{\s*\n\s*["}]|\{[^\n]*[,\[{]\s*\n\s+["{])`)

// values hands over the text of each JSON value of a file: its lines, the items
// of its array, or values that each take several lines. The text may not be valid.
func (in *input) values(out *sink, each func(line int64, text string) error) error {
	if head := in.head(); !spansLines.Match(head[:min(len(head), 8192)]) {
		return in.lines(out, each)
	}
	s := scanner{in: in.Reader, line: 1}
	for inArray := false; ; {
		switch c, err := s.peek(); {
		case errors.Is(err, io.EOF) && inArray:
			return errors.New("the array is not closed, so the file was cut short")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case c == ',' || c == '[' && !inArray || c == ']' && inArray:
			inArray = inArray != (c != ',')
			s.skip()
			continue
		}
		line := s.line
		first, _ := s.peek()
		switch text, err := s.valueOrRewind(); {
		case errors.Is(err, errTooLarge) && in.oversized != nil && (first == '{' || first == '['):
			if err := in.oversized(&s); err != nil {
				return err
			}
		case errors.Is(err, errTooLarge):
			_, _ = s.value()
			out.reject(line, err)
		case err != nil:
			return err
		default:
			if err := each(line, text); err != nil {
				return err
			}
		}
	}
}

// A scanner cuts JSON into values by its brackets and quotes alone, so that one
// bad value does not spoil those after it.
type scanner struct {
	in   *bufio.Reader
	line int64
	text []byte
}

// peek returns the next byte that is not space.
func (s *scanner) peek() (byte, error) {
	for {
		c, err := s.in.ReadByte()
		if err != nil {
			return 0, err
		} else if c > ' ' {
			return c, s.in.UnreadByte()
		} else if c == '\n' {
			s.line++
		}
	}
}

func (s *scanner) skip() { _, _ = s.in.Discard(1) }

// value reads one value, which starts at the next byte.
func (s *scanner) value() (string, error) { return s.read(false) }

// valueOrRewind is value, but leaves one that is too large unread.
func (s *scanner) valueOrRewind() (string, error) { return s.read(true) }

func (s *scanner) read(rewind bool) (string, error) {
	s.text = s.text[:0]
	line := s.line
	depth, size, quoted, escaped := 0, 0, false, false
	for done := false; !done; {
		if _, err := s.in.Peek(1); errors.Is(err, io.EOF) {
			return "", errors.New("the JSON is cut short")
		} else if err != nil {
			return "", err
		}
		block, _ := s.in.Peek(s.in.Buffered())
		n := 0
		for ; n < len(block) && !done; n++ {
			switch c := block[n]; {
			case escaped:
				escaped = false
			case quoted:
				escaped, quoted = c == '\\', c != '"'
				done = !quoted && depth == 0
			case depth == 0 && size+n > 0 && (c == ',' || c == ']' || c == '}' || c <= ' '):
				done, n = true, n-1 // the end of a number or a word
			case c == '"':
				quoted = true
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				depth--
				done = depth <= 0
			}
		}
		if size += n; size <= toolcall.MaxSize {
			s.text = append(s.text, block[:n]...)
		} else if rewind {
			s.line = line
			s.rewind(s.text)
			return "", errTooLarge
		}
		s.line += int64(bytes.Count(block[:n], []byte("\n")))
		_, _ = s.in.Discard(n)
	}
	if size > toolcall.MaxSize {
		return "", errTooLarge
	}
	return string(s.text), nil
}
