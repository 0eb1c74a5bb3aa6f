package traces

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzPhoenix(f *testing.F) { readertest.Fuzz(f, Phoenix) }
