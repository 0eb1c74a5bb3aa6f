package labels

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/human"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/store"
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

// Export writes the lasting labels as a labels file. It holds no arguments, so it can be committed.
func Export(w io.Writer, s *store.Store) error {
	out, masker := csv.NewWriter(w), mask.New()
	err := out.Write([]string{"id", "session", "tool", "key", "label", "source", "time"})
	err = errors.Join(err, s.Reviewed(func(r store.Reviewed) error {
		cells := []string{masker.Name(r.ID), masker.Name(r.Session), masker.Name(r.Tool), "", r.Label.Label, r.Source, r.Time.Format(time.RFC3339)}
		if names := r.ID + r.Session + r.Tool; !r.Named || human.Printable(names) != names {
			cells[3] = KeyText(r.Key)
		}
		for i := range cells {
			cells[i] = human.Cell(cells[i])
		}
		return out.Write(cells)
	}))
	out.Flush()
	return errors.Join(err, out.Error())
}
