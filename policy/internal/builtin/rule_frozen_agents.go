package builtin

import (
	"slices"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// frozenAgentsType is a key at the top of the file.
var frozenAgentsType = &ruleType{name: "frozen_agents", risk: 100}

// frozenAgents is the kill switch.
type frozenAgents struct{ Names []string }

func (*frozenAgents) needs() engine.Needs { return engine.Needs{} }

func (f *frozenAgents) bind(r *reader) check {
	return func(engine.State) finding {
		switch agent := r.call.Agent; {
		case agent == "":
			return finding{unknown: noAgent}
		case agent != "unknown" && slices.Contains(f.Names, agent): // "unknown" is AG2's word for no agent
			return finding{codes: []string{engine.FrozenCode}}
		}
		return finding{}
	}
}

func (*frozenAgents) reads(call *toolcall.Call, masker *mask.Masker) string {
	return "the agent's name, " + masker.Name(call.Agent)
}

func (f *frozenAgents) phrases() []string { return f.Names }

func (f *frozenAgents) ag2Arguments() []string {
	var agents []string
	for _, name := range f.Names {
		agents = append(agents, python(name))
	}
	return agents
}
