// Package version says which build this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// commit is set by the Makefile, for builds in which Go records none.
var commit string

// String is the module version and the commit, as far as they are known.
func String() string {
	release, revision := "devel", commit
	if info, ok := debug.ReadBuildInfo(); ok {
		if v := info.Main.Version; v != "" && v != "(devel)" {
			release = v // a pseudo-version ends in its commit
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = cmp.Or(commit, setting.Value[:min(12, len(setting.Value))])
			}
		}
	}
	if revision == "" {
		return release
	}
	return release + " (commit " + revision + ")"
}
