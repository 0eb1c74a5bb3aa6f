package labels

import (
	"bytes"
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

// ExportTo is Export into a file. An earlier export may hold other people's labels,
// so its rows on other calls are kept, and counted.
func ExportTo(path string, s *store.Store) (kept int, err error) {
	text, err := textfile.Read(path, sizeLimit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	earlier, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || (len(earlier) > 0 && !slices.Equal(earlier[0], exportHeader)) {
		return 0, fmt.Errorf("%s is not an earlier export; name another file", path)
	}
	if len(earlier) > 0 {
		earlier = earlier[1:]
	}
	rows, err := exportRows(s)
	if err != nil {
		return 0, err
	}
	labelled := map[callName]bool{}
	for _, row := range rows {
		labelled[callName(row)] = true
	}
	// The others go first, since the later of two rows on one call counts.
	others := slices.DeleteFunc(earlier, func(row []string) bool { return labelled[callName(row)] })
	var content bytes.Buffer
	if err := csv.NewWriter(&content).WriteAll(slices.Concat([][]string{exportHeader}, others, rows)); err != nil {
		return 0, err
	}
	return len(others), os.WriteFile(path, content.Bytes(), 0o644)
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
