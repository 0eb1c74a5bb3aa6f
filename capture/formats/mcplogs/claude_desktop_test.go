package mcplogs

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzClaudeDesktop(f *testing.F) { readertest.Fuzz(f, ClaudeDesktop) }
