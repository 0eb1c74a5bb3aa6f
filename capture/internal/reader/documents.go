package reader

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/jsonsplit"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/sse"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A Document is one valid JSON value of another program's file.
// Strings taken from it keep all of it in memory, so a reader clones those that it keeps.
type Document struct {
	gjson.Result
	Line int64
	// Continued marks a later piece of a value that was too large to hold.
	Continued bool
}

// partsOfACall are never cut, since half of a call's arguments must not pass for the whole.
var partsOfACall = []string{
	"arguments", "args", "input", "output", "attributes", "params", "result", "content", "metadata", "message",
	"payload", "tool_calls",
}

// Documents hands over each JSON value of another program's file. It rejects values that are not valid, reads
// server-sent events as their data, and cuts a value that is too large into pieces of the same shape.
func (in *Input) Documents(out *Sink, each func(Document) error) error {
	nothing := func(Document) struct{} { return struct{}{} }
	return PrepareDocuments(in, out, nothing, func(d Document, _ struct{}) error { return each(d) })
}

// PrepareDocuments is [Input.Documents] in two steps. Prepare does what needs only the one document, on any core.
// Use then gets the documents in order, with what prepare made of each.
func PrepareDocuments[T any](in *Input, out *Sink, prepare func(Document) T, use func(Document, T) error) error {
	type item struct {
		Document
		text     string
		prepared T
		err      error
	}
	documents := newAhead(out, func(it *item) {
		if it.err == nil {
			it.err = checkJSON(it.text)
		}
		if it.err == nil {
			it.Result = gjson.Parse(it.text)
			it.prepared = prepare(it.Document)
		}
	}, func(it *item) error {
		if it.err == nil {
			return use(it.Document, it.prepared)
		}
		objects := runTogether(it.text)
		if objects == nil {
			out.Reject(it.Line, it.err)
		}
		for _, text := range objects {
			d := Document{Result: gjson.Parse(text), Line: it.Line}
			if err := use(d, prepare(d)); err != nil {
				return err
			}
		}
		return nil
	})
	add := func(line int64, text string, continued bool) error {
		return documents.addFrom(in, item{Document: Document{Line: line, Continued: continued}, text: text}, len(text))
	}
	whole := func(line int64, text string) error {
		text, hasData := withoutEventFraming(text)
		if !hasData {
			return nil
		}
		return add(line, text, false)
	}
	tooLarge := func(line int64) {
		_ = documents.add(item{Document: Document{Line: line}, err: ErrTooLarge}, 0) // an error comes up again
	}
	inPieces := func(values *jsonsplit.Scanner) error {
		pieces := 0
		return jsonsplit.Cutter{
			Whole:   partsOfACall,
			Context: []string{"resource"},
			Skipped: tooLarge,
			Piece: func(line int64, text string) error {
				pieces++
				return add(line, text, pieces > 1)
			},
		}.Cut(values)
	}
	readErr := in.values(taker{text: whole, tooLarge: tooLarge, cut: inPieces})
	return cmp.Or(documents.catchUp(), readErr)
}

// runTogether splits a line of several whole objects, which is left when a writer appends to a file that does not end
// in a newline. It gives nil for any other text.
func runTogether(text string) (objects []string) {
	values := json.NewDecoder(strings.NewReader(text))
	for {
		var value json.RawMessage
		err := values.Decode(&value)
		if errors.Is(err, io.EOF) && len(objects) > 1 {
			return objects
		}
		if err != nil || value[0] != '{' || !IsJSON(string(value)) {
			return nil
		}
		objects = append(objects, string(value))
	}
}

// withoutEventFraming is the data of a line of server-sent events, and any other line as it is.
// Logs often drop the empty lines between events, so each line stands alone.
func withoutEventFraming(line string) (text string, hasData bool) {
	name, value, isField := sse.Field(line)
	switch {
	case isField && name == "data":
		value = strings.TrimSpace(value)
		return value, value != "[DONE]"
	case isField && (name == "event" || name == ""):
		return "", false
	}
	return line, true
}

// Document parses text, or rejects it if it is not valid JSON.
func (s *Sink) Document(line int64, text string) (Document, bool) {
	if err := checkJSON(text); err != nil {
		s.Reject(line, err)
		return Document{}, false
	}
	return Document{Result: gjson.Parse(text), Line: line}, true
}

// IsJSON reports whether text is valid JSON within the limit on nesting.
func IsJSON(text string) bool { return checkJSON(text) == nil }

func checkJSON(text string) error {
	switch {
	case jsontree.Deeper(text, toolcall.MaxDepth):
		return errors.New("nested deeper than the limit of 200 levels")
	case !utf8.ValidString(text):
		return errors.New("not UTF-8; save the file as UTF-8")
	case !gjson.Valid(text):
		return errors.New("not valid JSON, or cut short")
	}
	return nil
}

// Unquoted is the object that a string holds as JSON, and any other value as it is.
func Unquoted(v gjson.Result) gjson.Result {
	if v.Type == gjson.String && strings.HasPrefix(v.Str, "{") && IsJSON(v.Str) {
		return gjson.Parse(v.Str)
	}
	return v
}

// MaxWrapperDepth bounds how often Walk scans the same bytes. No known wrapper is nearly as deep.
const MaxWrapperDepth = 12

// Walk visits the objects in a value, outermost first, and goes into those that visit has not handled.
// JSON inside a string counts, since wrappers often hold a message that way.
func Walk(v gjson.Result, visit func(object gjson.Result) (handled bool)) { walk(v, visit, 0) }

func walk(v gjson.Result, visit func(gjson.Result) bool, depth int) {
	v = Unquoted(v)
	if v.Type != gjson.JSON || depth > MaxWrapperDepth {
		return
	}
	if v.IsObject() && visit(v) {
		return
	}
	v.ForEach(func(_, item gjson.Result) bool {
		walk(item, visit, depth+1)
		return true
	})
}
