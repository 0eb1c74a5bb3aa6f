package records

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzCalls(f *testing.F) { readertest.Fuzz(f, Calls) }
