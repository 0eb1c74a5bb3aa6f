package bucket

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOnlyAPlainEndIsTheObjectsEnd(t *testing.T) {
	cut := fmt.Errorf("asking for the rest: %w", io.EOF)
	for end, fails := range map[error]bool{io.EOF: false, io.ErrUnexpectedEOF: true, cut: true} {
		download := Object{}.Download(t.Context())
		download.body = io.NopCloser(io.MultiReader(strings.NewReader("a line\n"), iotest.ErrReader(end)))
		_, _ = io.ReadAll(download)
		if failed := download.Err() != nil; failed != fails {
			t.Errorf("after %q, the failure is %v", end, download.Err())
		}
	}
}
