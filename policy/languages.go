package policy

import (
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/agentgateway"
	"github.com/woulddeny/woulddeny/policy/internal/builtin"
	"github.com/woulddeny/woulddeny/policy/internal/cedar"
	"github.com/woulddeny/woulddeny/policy/internal/claude"
	"github.com/woulddeny/woulddeny/policy/internal/codex"
	"github.com/woulddeny/woulddeny/policy/internal/gemini"
	"github.com/woulddeny/woulddeny/policy/internal/rego"
)

// A language is a way to write a policy. Both functions see only the names and texts of its files, so that a stored
// policy is read as it was the first time, and so that no policy can reach beyond its own text.
type language struct {
	recognises func(sources []engine.Source) bool
	parse      func(sources []engine.Source, settings engine.Settings) (engine.Engine, error)
}

// languages has a line for each folder under internal/ that reads policy files. The first to recognise them reads them.
var languages = []language{
	{recognises: cedar.Recognises, parse: cedar.Parse},
	{recognises: codex.Recognises, parse: codex.Parse},
	{recognises: rego.Recognises, parse: rego.Parse},
	{recognises: claude.Recognises, parse: claude.Parse},
	{recognises: gemini.Recognises, parse: gemini.Parse},
	{recognises: agentgateway.Recognises, parse: agentgateway.Parse},
	{recognises: anything, parse: parseBuiltin}, // last, so that its errors explain a file that nothing recognises
}

func anything([]engine.Source) bool { return true }

func parseBuiltin(sources []engine.Source, _ engine.Settings) (engine.Engine, error) {
	return builtin.Parse(sources)
}
