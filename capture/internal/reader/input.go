package reader

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/woulddeny/woulddeny/capture/internal/jsonsplit"
	"github.com/woulddeny/woulddeny/toolcall"
)

// BufferSize is the size of a file's buffer, and so of its [Head].
const BufferSize = 256 << 10

// ErrTooLarge is the reason to reject a record past the limit.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB per call", toolcall.MaxSize>>20)

// Input is a file after decompression, as UTF-8.
type Input struct {
	*bufio.Reader
	// Map says which column or path holds each field of a call.
	Map map[string]string
	// TempDir is where a format that must be regrouped keeps its files. If it is empty, the system chooses.
	TempDir string
}

// Head is the start of what is unread.
func (in *Input) Head() Head {
	text, _ := in.Peek(in.Size()) // an error comes up again when the file is read
	return Head{Text: string(text), Map: in.Map}
}

// A TextFunc takes a line or a value, with the number of the line on which it starts.
type TextFunc func(line int64, text string) error

// A taker takes the lines or values of an input.
type taker struct {
	text TextFunc
	// tooLarge is told of one that is past the size limit, unless cut has read it.
	tooLarge func(line int64)
	// cut, if set, reads a list or object that is past the size limit.
	cut func(*jsonsplit.Scanner) error
}

// Lines hands over each line that is not blank. A line past the limit is rejected without being held.
func (in *Input) Lines(out *Sink, each TextFunc) error {
	return in.lines(taker{text: each, tooLarge: func(line int64) { out.Reject(line, ErrTooLarge) }})
}

func (in *Input) lines(take taker) error {
	var buffer []byte
	number := int64(1)
	for {
		line, err := in.readLine(&buffer)
		tooLarge := len(line) > maxLine
		if tooLarge && take.cut != nil && jsonsplit.Opens(line[0]) {
			values := jsonsplit.NewScanner(in.Reader, toolcall.MaxSize)
			values.Line = number
			values.Unread(line)
			if take.cut(values) != nil {
				return jsonsplit.ErrCutShort
			}
			number = values.Line
			continue
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = in.ReadSlice('\n')
		}
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return err
		}
		// Files that were joined with cat have a byte order mark at each seam.
		text := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if tooLarge {
			take.tooLarge(number)
		} else if len(text) > 0 {
			if err := take.text(number, string(text)); err != nil {
				return err
			}
		}
		if atEnd {
			return nil
		}
		number++
	}
}

const maxLine = toolcall.MaxSize + len("\r\n")

// readLine is ReadSlice for lines of up to maxLine bytes. Of a longer line it returns a little more than that.
func (in *Input) readLine(buffer *[]byte) ([]byte, error) {
	part, err := in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return part, err
	}
	*buffer = append((*buffer)[:0], part...)
	for errors.Is(err, bufio.ErrBufferFull) && len(*buffer) <= maxLine {
		part, err = in.ReadSlice('\n')
		*buffer = append(*buffer, part...)
	}
	return *buffer, err
}

// values hands over the text of each JSON value of a file: its lines, the items of its list, or values that each
// take several lines. The text may not be valid.
func (in *Input) values(take taker) error {
	if !in.Head().SpansLines() {
		return in.lines(take)
	}
	values := jsonsplit.NewScanner(in.Reader, toolcall.MaxSize)
	inList := false
	for {
		next, err := values.Peek()
		switch {
		case errors.Is(err, io.EOF) && inList:
			return errors.New("the array is not closed, so the file was cut short")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case next == ',':
			values.SkipByte()
		case next == '[' && !inList:
			inList = true
			values.SkipByte()
		case next == ']' && inList:
			inList = false
			values.SkipByte()
		default:
			if err := readValue(values, take); err != nil {
				return err
			}
		}
	}
}

func readValue(values *jsonsplit.Scanner, take taker) error {
	first, _ := values.Peek() // Value reports a failure
	line := values.Line
	text, err := values.Value()
	switch tooLarge := errors.Is(err, jsonsplit.ErrTooLarge); {
	case tooLarge && take.cut != nil && jsonsplit.Opens(first):
		return take.cut(values)
	case tooLarge:
		values.SkipValue()
		take.tooLarge(line)
		return nil
	case err != nil:
		return err
	}
	return take.text(line, text)
}
