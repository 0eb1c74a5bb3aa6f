// Package tables reads formats in which each row is a call, and the columns' names or --map say what each value is.
package tables

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/table"
	"github.com/woulddeny/woulddeny/toolcall"
)

var recordFields = []string{
	"id", "time", "session", "agent", "server", "principal", "tool", "arguments", "result", "status", "duration_ms",
	"cost_usd", "label", "task_success", "handoff", "protocol", "live", "user_request",
}

// usualNames are columns that need no --map.
var usualNames = map[string]string{
	"tool_name":  "tool",
	"toolname":   "tool",
	"args":       "arguments",
	"timestamp":  "time",
	"session_id": "session",
	"call_id":    "id",
	"agent_name": "agent",
}

// eachKey in --map names a list whose items are the calls.
const eachKey = "each"

// CheckMap refuses a --map that names a field which calls do not have.
func CheckMap(mapping map[string]string) error {
	for field := range mapping {
		top, _, _ := strings.Cut(field, ".")
		if field != eachKey && !isRecordField(top) {
			return fmt.Errorf("--map: unknown field %q; %s", field, hint.Nearest(field, recordFields))
		}
	}
	return nil
}

func isRecordField(name string) bool { return slices.Contains(recordFields, name) }

func fieldOf(column string) string {
	name := table.Name(column)
	return cmp.Or(usualNames[name], name)
}

// rows makes call records of a table's rows or of mapped objects.
type rows struct {
	out     *reader.Sink
	mapping map[string]string
	// keepOthers keeps the columns that are no field of a call.
	keepOthers bool
}

func (r rows) read(line int64, row gjson.Result) error {
	text, err := recordOf(r.fields(row))
	if err != nil {
		r.out.Reject(line, err)
		return nil
	}
	return r.out.Record(line, text)
}

func (r rows) fields(row gjson.Result) map[string]gjson.Result {
	fields := map[string]gjson.Result{}
	row.ForEach(func(key, value gjson.Result) bool {
		column, field := table.Name(key.Str), fieldOf(key.Str)
		_, taken := fields[field]
		// A column with the field's own name wins over one with a usual name.
		if (!taken || field == column) && (r.keepOthers || isRecordField(column)) {
			fields[field] = value
		}
		return true
	})
	for field, path := range r.mapping {
		if field == eachKey {
			continue
		}
		fields[field] = lookUp(row, path)
		if column := fieldOf(path); !isRecordField(column) {
			delete(fields, column) // it is not kept a second time under its own name
		}
	}
	return fields
}

// lookUp takes a column in any letter case, or a path, which may lead into JSON inside a string.
func lookUp(row gjson.Result, path string) gjson.Result {
	found := row.Get(path)
	if found.Exists() {
		return found
	}
	top, rest, nested := strings.Cut(path, ".")
	row.ForEach(func(key, value gjson.Result) bool {
		if name := table.Name(key.Str); name == table.Name(path) {
			found = value
		} else if nested && name == table.Name(top) {
			found = lookUp(reader.Unquoted(value), rest)
		}
		return !found.Exists()
	})
	return found
}

// recordOf writes a call record. Fields such as live.action go into the object that they name.
func recordOf(fields map[string]gjson.Result) (string, error) {
	var members []string
	parts := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		raw, err := cellValue(name, fields[name])
		if err != nil {
			return "", err
		}
		if raw == "" {
			continue
		}
		if part, key, nested := strings.Cut(name, "."); nested && (part == "live" || part == "protocol") {
			parts[part] = append(parts[part], member(key, raw))
		} else {
			members = append(members, member(name, raw))
		}
	}
	for part, inside := range parts {
		members = append(members, member(part, object(inside)))
	}
	return object(members), nil
}

func member(key, raw string) string { return string(toolcall.Text(key)) + ":" + raw }

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }
