package described

import "github.com/woulddeny/woulddeny/capture/internal/reader"

// ATIF is the Agent Trajectory Interchange Format, which Harbor writes.
var ATIF = description{
	name:      "atif",
	aliases:   []string{"harbor"},
	title:     "an ATIF trajectory",
	recognise: anyOf(starts("schema_version", "ATIF"), has("steps.0.step_id", "steps.0.source", "agent.name")),
	remedies:  reader.Remedies{Time: "the agent wrote its steps without a timestamp"},
	shapes: []shape{{
		session: "session_id trajectory_id", agent: "agent.name", cwd: "agent.extra.cwd agent.extra.cwds.0",
		opens: true,
		again: "subagent_trajectories",
		inside: []shape{{
			at:   "steps",
			when: not(is("is_copied_context", "true")), // an earlier trajectory has the step
			time: "timestamp", cwd: "extra.cwd",
			inside: []shape{
				{at: "tool_calls", call: &call{id: "tool_call_id", tool: "function_name", arguments: "arguments"}},
				{at: "observation.results", when: has("source_call_id"), result: &result{
					id: "source_call_id", value: "content",
				}},
				// A result that names no call can only be placed if the step has one of each.
				{when: allOf(is("tool_calls.#", "1"), is("observation.results.#", "1")), result: &result{
					latest: true, optional: true, value: "observation.results.0.content",
				}},
			},
		}},
	}},
}.format()
