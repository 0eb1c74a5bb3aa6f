//go:build interop

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestInteropTheGuidesThatNeedOtherToolsRun(t *testing.T) {
	servers := filepath.Join(testkit.Root(), "interop", "node_modules", ".bin")
	t.Setenv("PATH", os.Getenv("PATH")+string(filepath.ListSeparator)+servers)
	runManual(t, true)
}
