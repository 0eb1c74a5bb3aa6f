package toolcall

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/woulddeny/woulddeny/internal/jsontree"
)

// A field is one key of a record's JSON and the way to set it from its raw value.
type field[T any] struct {
	name string
	set  func(into *T, raw string) error
}

// errOtherField is from a field whose name users may have taken for something else. The member is kept as theirs.
var errOtherField = errors.New("another field of the same name")

// A member is a key and its value, both as they were written, and the key's meaning.
type member struct{ name, rawName, raw string }

// A splitter lists the members of an object. Splitters are pooled, so that a record allocates no decoder.
type splitter struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	members []member
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

// split validates an object and lists its members as parts of text, without copying.
func (s *splitter) split(text string) error {
	// The decoder reads a bytes.Buffer in place and never writes to it.
	s.input = *bytes.NewBuffer(unsafe.Slice(unsafe.StringData(text), len(text)))
	s.decoder.Reset(&s.input, asWritten)
	s.members = s.members[:0]

	opening, err := s.decoder.ReadToken()
	if err != nil {
		return syntaxError(err)
	}
	if opening.Kind() != '{' {
		return errors.New("not a JSON object")
	}
	for s.decoder.PeekKind() != '}' {
		rawName, err := s.nextValue(text)
		if err != nil {
			return err
		}
		raw, err := s.nextValue(text)
		if err != nil {
			return err
		}
		s.members = append(s.members, member{name: jsontree.Unquote(rawName), rawName: rawName, raw: raw})
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return syntaxError(err)
	}
	if strings.TrimSpace(text[s.decoder.InputOffset():]) != "" {
		return errors.New("more text follows the record; put one record on each line")
	}
	return nil
}

// nextValue returns the next key or value as a part of text, which the decoder is reading.
func (s *splitter) nextValue(text string) (string, error) {
	value, err := s.decoder.ReadValue()
	if err != nil {
		return "", syntaxError(err)
	}
	end := int(s.decoder.InputOffset())
	return text[end-len(value) : end], nil
}

// syntaxError leaves out the library's message, which quotes keys of the record.
func syntaxError(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("not valid JSON at byte %d", syntax.ByteOffset+1)
	}
	return errors.New("the JSON is cut short")
}

// fieldNamed is the index of the field that a member of this name sets, or -1.
// A name in another letter case counts only where no member has the exact name.
func fieldNamed[T any](name string, fields []field[T], members []member) int {
	if at := slices.IndexFunc(fields, func(f field[T]) bool { return f.name == name }); at >= 0 {
		return at
	}
	at := slices.IndexFunc(fields, func(f field[T]) bool { return strings.EqualFold(f.name, name) })
	if at >= 0 && slices.ContainsFunc(members, func(m member) bool { return m.name == fields[at].name }) {
		return -1
	}
	return at
}

// without is an object less its members of a name.
func without(object JSON, name string) JSON {
	if !strings.Contains(string(object), `"`+name+`"`) {
		return object
	}
	ignore := func(*struct{}, string) error { return nil }
	rest, err := readObject(string(object), &struct{}{}, []field[struct{}]{{name, ignore}})
	if err != nil {
		return object
	}
	return rest
}

// readObject sets fields from text and returns the other members.
func readObject[T any](text string, into *T, fields []field[T]) (extra JSON, err error) {
	s := splitters.Get().(*splitter)
	defer splitters.Put(s)
	if err := s.split(text); err != nil {
		return "", err
	}
	var seen uint32 // a bit for each field
	var others []string
	for _, m := range s.members {
		at := fieldNamed(m.name, fields, s.members)
		if at < 0 {
			others = append(others, m.rawName+":"+m.raw)
			continue
		}
		if seen&(1<<at) != 0 {
			return "", fmt.Errorf("%q appears twice", fields[at].name)
		}
		seen |= 1 << at
		if m.raw == "null" {
			continue
		}
		switch err := fields[at].set(into, m.raw); {
		case errors.Is(err, errOtherField):
			others = append(others, m.rawName+":"+m.raw)
		case err != nil:
			return "", fmt.Errorf("%q: %w", fields[at].name, err)
		}
	}
	if others != nil {
		extra = JSON("{" + strings.Join(others, ",") + "}")
	}
	return extra, nil
}
