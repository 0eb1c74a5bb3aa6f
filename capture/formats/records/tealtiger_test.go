package records

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzTealTiger(f *testing.F) { readertest.Fuzz(f, TealTiger) }
