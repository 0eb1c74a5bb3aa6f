package gemini

import (
	"path/filepath"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// This file is about policy files that Gemini CLI does not load from where they are.

// inWorkspace reports whether a file is in the .gemini/policies of a project, and not of a home folder.
func inWorkspace(file string, settings engine.Settings) bool {
	if whole, err := filepath.Abs(file); err == nil {
		file = whole
	}
	folder := filepath.Dir(file)
	if filepath.Base(folder) != "policies" || filepath.Base(filepath.Dir(folder)) != ".gemini" {
		return false
	}
	owner := filepath.Dir(filepath.Dir(folder))
	return owner != settings.HomeOf(owner) && owner != settings.Home
}

// noteUnloaded reports whether a file's rules are to be left out.
func (p *Policy) noteUnloaded(source engine.Source) bool {
	switch {
	case source.Linked:
		p.unloaded = append(p.unloaded, engine.Doubt{
			Text:    source.File + " is a symbolic link, which Gemini CLI passes over, so its rules are left out",
			Remedy:  "replace the link with a copy of its file",
			Meaning: filepath.Base(source.File),
		})
	case inWorkspace(source.File, p.settings):
		p.unloaded = append(p.unloaded, engine.Doubt{
			Text: source.File + " is a workspace policy, which Gemini CLI does not load; " +
				"it was replayed as if it were the user's",
			Remedy:  "install the file in ~/.gemini/policies or the administrator's folder",
			Meaning: filepath.Base(source.File),
		})
	}
	return source.Linked
}

// Doubts name the files that would not be in force.
func (p *Policy) Doubts(engine.Engine) []engine.Doubt { return p.unloaded }
