package traces

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzLangfuse(f *testing.F) { readertest.Fuzz(f, Langfuse) }
