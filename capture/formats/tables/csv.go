package tables

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/text/table"
	"github.com/woulddeny/woulddeny/toolcall"
)

// CSV is a table as text, with any common separator.
var CSV = reader.Format{
	Name:      "csv",
	Aliases:   []string{"tsv"},
	Title:     "a CSV or TSV table",
	Recognise: isCSV,
	Read:      readCSV,
}

// hasToolColumn knows the header by the column for the tool's name.
func hasToolColumn(mapping map[string]string) func(columns []string) bool {
	return func(columns []string) bool {
		if column, mapped := mapping["tool"]; mapped {
			top, _, _ := strings.Cut(column, ".")
			return slices.Contains(columns, table.Name(column)) || slices.Contains(columns, table.Name(top))
		}
		return slices.ContainsFunc(columns, func(name string) bool { return fieldOf(name) == "tool" })
	}
}

func isCSV(head reader.Head) bool {
	if text := strings.TrimSpace(head.Text); strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		return false
	}
	// A table whose lines end in CR alone is recognised, so that its reader can say what is wrong with it.
	_, found := table.FindHeader(strings.ReplaceAll(head.Start(table.HeadSize), "\r", "\n"), hasToolColumn(head.Map))
	return found
}

func readCSV(in *reader.Input, out *reader.Sink) error {
	file, err := table.NewReader(in, hasToolColumn(in.Map))
	if errors.Is(err, table.ErrNoHeader) {
		return reader.UnknownFormatError{LooksLike: "a table without a column for the tool", MentionsTools: true}
	}
	if err != nil {
		return err
	}
	calls := rows{out: out, mapping: in.Map, keepOthers: true}
	for {
		cells, line, err := file.Next()
		badRow, isBadRow := errors.AsType[table.RowError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case isBadRow:
			out.Reject(int64(line), err)
			out.Source.Rejected += int64(badRow.Swallowed)
		case err != nil:
			return err
		case slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) }):
			out.Reject(int64(line), errors.New("not UTF-8; save the file as CSV UTF-8"))
		default:
			members := filledCells(file.Columns, cells)
			if len(members) == 0 {
				continue
			}
			if err := calls.read(int64(line), gjson.Parse(object(members))); err != nil {
				return err
			}
		}
	}
}

// filledCells are a row's cells as members of an object, without those that are empty or have no column name.
func filledCells(columns, cells []string) (members []string) {
	for i, cell := range cells {
		if text := strings.TrimSpace(cell); text != "" && columns[i] != "" {
			members = append(members, member(columns[i], string(toolcall.Text(text))))
		}
	}
	return members
}
