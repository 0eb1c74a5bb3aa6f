package labels

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/table"
	"github.com/woulddeny/woulddeny/internal/text/textfile"
)

// KeyText is a call's key as labels files spell it.
func KeyText(key int64) string { return fmt.Sprintf("k%016x", uint64(key)) }

// ParseKey reads what KeyText wrote.
func ParseKey(text string) (int64, error) {
	n, err := strconv.ParseUint(strings.TrimPrefix(text, "k"), 16, 64)
	if err != nil || len(text) != len(KeyText(0)) || text[0] != 'k' {
		return 0, fmt.Errorf("%q is not a call's key", text)
	}
	return int64(n), nil
}

var exportHeader = []string{"id", "session", "tool", "key", "label", "source", "time"}

// callName is the first columns of an exported row, which say what call it is about.
type callName [4]string

// Export writes the lasting labels as a labels file. It holds no arguments, so it can be committed.
func Export(w io.Writer, s *store.Store) error {
	rows, err := exportRows(s)
	if err != nil {
		return err
	}
	return csv.NewWriter(w).WriteAll(append([][]string{exportHeader}, rows...))
}

// ExportTo is Export into a file. If that is a table of labels already, it may hold patterns and other people's labels,
// so its rows on other calls are kept, and counted.
func ExportTo(path string, s *store.Store) (kept int, err error) {
	text, err := textfile.Read(path, sizeLimit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	header, earlier, err := earlierRows(text)
	if err != nil {
		return 0, fmt.Errorf("%s is not a table of labels (%w); name another file", path, err)
	}
	rows, err := exportRows(s)
	if err != nil {
		return 0, err
	}
	labelled := map[callName]bool{}
	for i, row := range rows {
		labelled[callName(row)] = true
		rows[i] = append(row, make([]string, len(header)-len(row))...)
	}
	// The others go first, since the later of two rows on one call counts.
	others := slices.DeleteFunc(earlier, func(row []string) bool { return labelled[callName(row)] })
	var content bytes.Buffer
	if err := csv.NewWriter(&content).WriteAll(slices.Concat([][]string{header}, others, rows)); err != nil {
		return 0, err
	}
	return len(others), os.WriteFile(path, content.Bytes(), 0o644)
}

// earlierRows puts a labels table's cells under the export's columns, which its other columns follow.
func earlierRows(text string) (header []string, rows [][]string, err error) {
	header = slices.Clone(exportHeader)
	if strings.TrimSpace(text) == "" {
		return header, nil, nil
	}
	earlier, err := table.NewReader(strings.NewReader(text), isHeader)
	if err != nil {
		return nil, nil, err
	}
	var places []int
	for _, name := range earlier.Columns {
		meant := cmp.Or(synonyms[name], name)
		if name != "" && !slices.Contains(knownKeys, meant) {
			return nil, nil, fmt.Errorf("it has the column %q", name)
		}
		place := slices.Index(exportHeader, meant)
		if place < 0 {
			place, header = len(header), append(header, name)
		}
		places = append(places, place)
	}
	for {
		cells, _, err := earlier.Next()
		if errors.Is(err, io.EOF) {
			return header, rows, nil
		} else if err != nil {
			return nil, nil, err
		}
		row := make([]string, len(header))
		for i, place := range places {
			row[place] = cmp.Or(row[place], strings.TrimSpace(cells[i]))
		}
		rows = append(rows, row)
	}
}

func exportRows(s *store.Store) (rows [][]string, err error) {
	if err := s.LoadDetectors(); err != nil {
		return nil, err
	}
	masker := mask.Default()
	err = s.Reviewed(func(r store.Reviewed) error {
		key := ""
		if names := r.ID + r.Session + r.Tool; !r.Named || human.Printable(names) != names {
			key = KeyText(r.Key) // the names would not find the call again
		}
		cells := []string{
			masker.Name(r.ID), masker.Name(r.Session), masker.Name(r.Tool), key,
			r.Label.Label, r.Source, r.Time.Format(time.RFC3339),
		}
		for i := range cells {
			cells[i] = strings.Clone(human.Cell(cells[i]))
		}
		rows = append(rows, cells)
		return nil
	})
	return rows, err
}
