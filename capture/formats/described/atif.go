package described

import (
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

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
		again: "subagent_trajectories", againLed: true,
		inside: []shape{{
			at:   "steps",
			when: not(is("is_copied_context", "true")), // an earlier trajectory has the step
			time: "timestamp", cwd: "extra.cwd",
			inside: []shape{
				{
					when:    allOf(is("source", "user"), not(is("extra.is_sidechain", "true"))),
					request: &request{content: "message"},
				},
				{at: "tool_calls", call: &call{id: "tool_call_id", tool: "function_name", arguments: "arguments"}},
				{at: "observation.results", when: has("source_call_id"), result: &result{
					id: "source_call_id", value: "content",
				}},
				{
					when: allOf(is("source", "agent"), not(has("tool_calls.0")), has("observation.results.0.content"),
						showsCommand),
					unreadable: "the agent wrote its commands in this step's text; export them as tool_calls",
				},
				// A result that names no call can only be placed if the step has one of each.
				{when: allOf(is("tool_calls.#", "1"), is("observation.results.#", "1")), result: &result{
					latest: true, optional: true, value: "observation.results.0.content",
				}},
			},
		}},
	}},
}.format()

var commandInText = regexp.MustCompile(
	"```|keystrokes|\"(command|cmd)\"|<(command|function|execute)|(?m)^(Action:|\\$ )")

// showsCommand tells a step that acted from one that was only answered, as with a complaint about its form.
func showsCommand(step gjson.Result) bool {
	return commandInText.MatchString(step.Get("message").String())
}
