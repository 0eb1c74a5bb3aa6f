package rules

import "slices"

// FrozenAgents is the kill switch.
type FrozenAgents struct{ Names []string }

// FrozenRule is the rule's ID, and FrozenCode its reason.
const (
	FrozenRule = "frozen_agents"
	FrozenCode = "AGENT_FROZEN"
)

func (f *FrozenAgents) bind(e *Engine) judge {
	return func(State) Finding {
		switch agent := e.call.Agent; {
		case agent == "":
			return Finding{Unknown: noAgent}
		case agent != "unknown" && slices.Contains(f.Names, agent): // "unknown" is AG2's word for no agent
			return Finding{Codes: []string{FrozenCode}}
		}
		return Finding{}
	}
}
