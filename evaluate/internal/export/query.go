package export

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// nameColumns hold identifiers, which free-text masking would garble.
var nameColumns = []string{
	"id", "run", "session", "tool", "agent", "policy",
	"digest", "policy_digest", "decision_id", "source", "time", "created",
}

// Query writes the result of a SELECT as text, json, jsonl or csv.
func Query(w io.Writer, s *store.Store, sql, formatName string, reveal bool) error {
	if err := s.LoadDetectors(); err != nil {
		return err
	}
	masker := mask.Unless(reveal)
	out := bufio.NewWriter(w)
	p := &printer{out: out, csv: csv.NewWriter(out), format: formatName}
	err := s.Query(sql, func(columns []string, cells []toolcall.JSON) error {
		for i, cell := range cells {
			cells[i] = maskCell(masker, columns[i], cell)
		}
		return p.print(columns, cells)
	})
	if err != nil {
		err = queryError(err, masker)
	}
	p.csv.Flush()
	return errors.Join(err, out.Flush())
}

func maskCell(masker *mask.Masker, column string, cell toolcall.JSON) toolcall.JSON {
	v := jsontree.Parse(string(cmp.Or(cell, "null")))
	switch {
	case v.Kind() == jsontree.String && slices.Contains(nameColumns, column):
		return toolcall.Text(masker.Name(v.Text()))
	case v.Kind() == jsontree.String:
		return toolcall.Text(masker.Value(column, v.Text()))
	case v.Kind() >= jsontree.Array: // a list or an object
		return toolcall.JSON(masker.JSON(v.Raw()))
	}
	return toolcall.JSON(v.Raw())
}

// queryError words DuckDB's error for the user. It is masked, since it may quote a stored value.
func queryError(err error, masker *mask.Masker) error {
	if strings.Contains(err.Error(), "single SELECT") {
		return errors.New("query is read-only: give exactly one SELECT")
	}
	problem, _, _ := strings.Cut(err.Error(), "\n\nLINE") // the line is ours, not the user's
	return errors.New(masker.Text(problem))
}

// rowsPerPage is how many rows are held at once, to align their columns.
const rowsPerPage = 1000

type printer struct {
	out    *bufio.Writer
	csv    *csv.Writer
	format string
	rows   int
	page   [][]string
}

// print takes a row, or no cells at the end.
func (p *printer) print(columns []string, cells []toolcall.JSON) error {
	p.rows++
	if strings.HasPrefix(p.format, "json") {
		p.printJSON(columns, cells)
		return nil
	}
	if p.rows == 1 {
		p.page = [][]string{slices.Clone(columns)}
	}
	if cells != nil {
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = cellText(cell)
		}
		p.page = append(p.page, texts)
		if len(p.page) < rowsPerPage {
			return nil
		}
	}
	return p.printPage()
}

func cellText(cell toolcall.JSON) string {
	switch {
	case cell == "null":
		return ""
	case cell[0] == '"':
		return jsontree.Unquote(string(cell))
	}
	return string(cell)
}

func (p *printer) printPage() (err error) {
	page := p.page
	p.page = nil
	for _, row := range page {
		if p.format == "csv" {
			err = errors.Join(err, writeCells(p.csv, row))
		}
		for i := range row {
			row[i] = human.Printable(row[i])
		}
	}
	if p.format == "text" {
		for _, line := range human.Table("", page) {
			fmt.Fprintln(p.out, line)
		}
	}
	return err
}

func (p *printer) printJSON(columns []string, cells []toolcall.JSON) {
	members := make([]string, len(cells))
	for i, cell := range cells {
		members[i] = string(toolcall.Text(columns[i]) + ":" + cell)
	}
	object := string(format.PrintableJSON([]byte("{" + strings.Join(members, ",") + "}")))
	switch {
	case p.format == "jsonl" && cells != nil:
		fmt.Fprintln(p.out, object)
	case p.format == "jsonl":
	case cells == nil && p.rows == 1:
		fmt.Fprintln(p.out, "[]")
	case cells == nil:
		fmt.Fprintln(p.out, "\n]")
	case p.rows == 1:
		fmt.Fprint(p.out, "[\n", object)
	default:
		fmt.Fprint(p.out, ",\n", object)
	}
}
