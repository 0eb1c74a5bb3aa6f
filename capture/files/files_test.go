package files

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const twoCalls = "\ufeff{\"tool\":\"a\"}\r\n\r\n{\"tool\":\"b\"}"

func discard(*record.Record) error { return nil }

func TestAFolderStandsForItsVisibleFilesEachOnce(t *testing.T) {
	path := testkit.File(t, "calls.jsonl", twoCalls)
	folder := filepath.Dir(path)
	testkit.OK(t, os.WriteFile(filepath.Join(folder, ".hidden"), []byte("x"), 0o600))
	files, size, err := List(t.Context(), []string{folder, path})
	want := File{Path: path, Size: int64(len(twoCalls)), InFolder: true}
	if err != nil || len(files) != 1 || files[0] != want || size != want.Size {
		t.Error(files, size, err)
	}
	if _, _, err := List(t.Context(), []string{t.TempDir()}); err == nil {
		t.Error("an empty folder passed")
	}
}

func TestCompressedFilesAreReadAndAMissingEndIsCounted(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := io.WriteString(w, twoCalls)
	testkit.OK(t, errors.Join(err, w.Close()))
	for name, data := range map[string][]byte{
		"plain": []byte(twoCalls),
		"gzip":  zipped.Bytes(),
		"zstd":  zstd.EncodeTo(nil, []byte(twoCalls)),
	} {
		whole, err := Read(t.Context(), File{Path: Stdin}, Options{Stdin: bytes.NewReader(data)}, discard)
		if err != nil || whole.Calls != 2 || whole.Rejected > 0 {
			t.Errorf("%s: %+v, %v", name, whole, err)
		}
		cut, err := Read(t.Context(), File{Path: Stdin}, Options{Stdin: bytes.NewReader(data[:len(data)-6])}, discard)
		if err != nil || cut.Rejected == 0 {
			t.Errorf("%s, cut short: %+v, %v", name, cut, err)
		}
	}
}

func TestAFileInNoFormatIsRefusedSkippedOrCounted(t *testing.T) {
	readme := testkit.File(t, "README.md", "Some words")
	if _, err := Read(t.Context(), File{Path: readme}, Options{}, discard); err == nil ||
		!strings.Contains(err.Error(), "it looks like plain text. woulddeny reads") {
		t.Errorf("named by the user: %v", err)
	}
	source, err := Read(t.Context(), File{Path: readme, InFolder: true}, Options{}, discard)
	if err != nil || source.Skipped == "" || source.Rejected > 0 {
		t.Errorf("a README in a folder: %+v, %v", source, err)
	}
	log := testkit.File(t, "calls.jsonl.1", "Some words")
	source, err = Read(t.Context(), File{Path: log, InFolder: true}, Options{}, discard)
	if err != nil || source.Rejected != 1 {
		t.Errorf("a rotated log in a folder: %+v, %v", source, err)
	}
}

func TestASilentPipeDoesNotOutlastTheContext(t *testing.T) {
	silent, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, File{Path: Stdin}, Options{Stdin: silent}, discard); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestRealFiles(t *testing.T) {
	var manifest []struct {
		File  string
		Tools map[string]int
	}
	text, err := os.ReadFile(testkit.Shared(t, "formats", "manifest.json"))
	testkit.OK(t, err)
	testkit.OK(t, json.Unmarshal(text, &manifest))
	for _, entry := range manifest {
		tools := map[string]int{}
		file := File{Path: testkit.Shared(t, "formats", entry.File)}
		source, err := Read(t.Context(), file, Options{}, func(r *record.Record) error {
			tools[r.Tool]++
			return nil
		})
		if err != nil || source.Rejected > 0 || !maps.Equal(tools, entry.Tools) {
			t.Errorf("%s as %s: %v, %v, %v", entry.File, source.Format, tools, source.Rejects, err)
		}
	}
}
