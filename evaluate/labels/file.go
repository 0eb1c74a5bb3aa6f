// Package labels reads labels files and finds the calls that they mean.
package labels

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/table"
	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/toolcall"
)

// knownKeys are the columns of a labels file. Time and note are for people.
var knownKeys = []string{"id", "key", "session", "tool", "agent", "reason", "path", "label", "source", "time", "note"}

var synonyms = map[string]string{
	"call_id":       "id",
	"argument":      "path",
	"argument_path": "path",
	"reason_code":   "reason",
	"comment":       "note",
	"notes":         "note",
}

const (
	sizeLimit = 256 << 20
	// A file larger than guessLimit is taken for traffic without being read.
	guessLimit = 16 << 20
)

// Load reads files of CSV, JSON Lines or YAML. Where they label the same call, the later file counts.
// A file without any label is an error.
func Load(paths ...string) (all []Entry, err error) {
	for _, path := range paths {
		text, err := textfile.Read(path, sizeLimit)
		if err != nil {
			return nil, err
		}
		entries, err := Parse(path, text)
		if err != nil {
			return nil, err
		}
		if len(entries) == 0 {
			// A failed export leaves such a file, and without its harmful calls a loosening would pass.
			return nil, fmt.Errorf("%s: it has no labels; export it again, or leave it out", path)
		}
		all = append(all, entries...)
	}
	return all, nil
}

// Parse reads the text of a labels file.
func Parse(path, text string) ([]Entry, error) { return parse(path, text, false) }

// Is reports whether a file has labels and nothing else, so that it is hardly traffic.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > guessLimit {
		return false
	}
	text, _ := textfile.Read(path, sizeLimit) // one that cannot be read has no entries
	entries, err := parse(path, text, true)
	return err == nil && len(entries) > 0
}

func parse(path, text string, strict bool) ([]Entry, error) {
	l := loader{path: path, strict: strict, first: map[Entry]Entry{}}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	// A lone brace, or the key "labels", opens one JSON document, which is read as YAML.
	isJSONLines := strings.HasPrefix(firstLine, "{") &&
		strings.TrimSpace(firstLine) != "{" && !strings.Contains(firstLine, `"labels"`)
	opensAsYAML := strings.HasPrefix(firstLine, "-") || strings.HasPrefix(firstLine, "labels:")
	rows, err := table.NewReader(strings.NewReader(text), isHeader)
	switch {
	case isJSONLines:
		err = l.readLines(text)
	case err == nil:
		err = l.readTable(rows)
	case errors.Is(err, table.ErrNoHeader) || opensAsYAML:
		err = l.readYAML(text)
	default:
		err = fmt.Errorf("%s: %w", path, err)
	}
	return l.entries, err
}

func isHeader(columns []string) bool { return slices.Contains(columns, "label") }

type loader struct {
	path string
	// strict refuses unknown keys beside an id too.
	strict  bool
	entries []Entry
	// first has the earliest entry for each target, which is an entry without label, source and place.
	first map[Entry]Entry
}

func (l *loader) readTable(rows *table.Reader) error {
	for {
		cells, line, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s:%d: %w", l.path, line, err)
		}
		fields := map[string]string{}
		for i, name := range rows.Columns {
			fields[name] = unescapeFormula(cells[i])
		}
		if strings.TrimSpace(fields["label"]) == "" {
			continue // a row that the reviewer has not reached
		}
		if err := l.add(line, fields); err != nil {
			return err
		}
	}
}

// unescapeFormula drops the leading quote that keeps a spreadsheet from running a cell as a formula.
func unescapeFormula(cell string) string {
	if len(cell) > 1 && cell[0] == '\'' && strings.Contains("=+-@", cell[1:2]) {
		return cell[1:]
	}
	return cell
}

func (l *loader) readLines(text string) error {
	for n, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if !json.Valid([]byte(line)) || line[0] != '{' {
			const example = `{"id": "c1", "label": "benign"}`
			return fmt.Errorf("%s:%d: not a JSON object; write one per line, as in %s", l.path, n+1, example)
		}
		fields := map[string]string{}
		for item := range jsontree.Parse(line).Items() {
			if item.Kind() != jsontree.Null {
				fields[table.Name(item.Key())] = item.Text()
			}
		}
		if err := l.add(n+1, fields); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readYAML(text string) error {
	file, err := yamlfile.Parse(l.path, text)
	if err != nil {
		return err
	}
	list := file.Root
	if list.IsMap() {
		list = list.Map("labels").Get("labels")
	} else if !list.IsList() && !list.Absent() {
		list.Fail(`neither a table with a "label" column in its header nor a list of labels`)
	}
	for _, item := range list.List() {
		fields := map[string]string{}
		for _, entry := range item.Entries() {
			fields[table.Name(entry.Name())] = entry.Text("")
		}
		if err := cmp.Or(file.Err(), l.add(item.Line, fields)); err != nil {
			return err
		}
	}
	return file.Err()
}

func (l *loader) add(line int, given map[string]string) error {
	place, fields := fmt.Sprintf("%s:%d", l.path, line), map[string]string{}
	for name, value := range given {
		fields[cmp.Or(synonyms[name], name)] = strings.TrimSpace(value)
	}
	target, err := l.target(fields)
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	label, err := hint.OneOf("label", fields["label"], toolcall.Benign, toolcall.Harmful)
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	if earlier, seen := l.first[target]; seen {
		if earlier.Label != label {
			return fmt.Errorf("%s: this says %s, but %s says %s; keep one", place, label, earlier.Place, earlier.Label)
		}
		return nil
	}
	e := target
	e.Label, e.Place = label, place
	e.Source = strings.ToValidUTF8(cmp.Or(fields["source"], place), "?")
	l.first[target] = e
	l.entries = append(l.entries, e)
	return nil
}

// target is the part of an entry that says which calls it means.
func (l *loader) target(fields map[string]string) (Entry, error) {
	e := Entry{ID: fields["id"], Key: fields["key"], Session: fields["session"], Tool: fields["tool"]}
	if e.isPattern() || l.strict {
		// Beside an id, other columns are only notes. Here a misspelt one would widen the pattern.
		for name, value := range fields {
			if value != "" && !slices.Contains(knownKeys, name) {
				return e, fmt.Errorf("unknown key %q; %s", name, hint.Nearest(name, knownKeys))
			}
		}
	}
	if e.isPattern() {
		e.Agent, e.Reason, e.Path = fields["agent"], fields["reason"], fields["path"]
	}
	if e == (Entry{}) {
		return e, errors.New("a label needs an id, or a tool, reason or path")
	}
	return e, nil
}
