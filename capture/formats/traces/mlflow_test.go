package traces

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzMLflow(f *testing.F) { readertest.Fuzz(f, MLflow) }
