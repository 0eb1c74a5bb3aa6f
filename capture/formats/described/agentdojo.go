package described

import (
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// AgentDojo is one run of the benchmark, which is one session.
var AgentDojo = description{
	name:      "agentdojo",
	title:     "an AgentDojo run",
	recognise: has("suite_name", "user_task_id"),
	remedies:  reader.Remedies{Time: "AgentDojo keeps none"},
	shapes: []shape{{
		sessionBy: agentDojoSession,
		agent:     "pipeline_name",
		inside: []shape{{at: "messages", inside: []shape{
			{when: is("role", "user"), request: &request{content: "content"}},
			{when: is("role", "assistant"), answers: true},
			{at: "tool_calls", call: &call{id: "id", tool: "function", arguments: "args", view: "messages"}},
			{when: is("role", "tool"), result: &result{
				id:       "tool_call_id tool_call.id",
				tool:     "tool_call.function",
				value:    "error content.0.content content",
				cut:      has("content.1"), // the path takes one block of text
				statuses: []status{{toolcall.StatusToolError, has("error")}},
				view:     "messages",
			}},
		}}},
	}},
}.format()

// agentDojoSession has a fingerprint, since a task is run with many models and attacks, and more than once.
func agentDojoSession(run gjson.Result, _ string) string {
	return run.Get("suite_name").Str + "/" + run.Get("user_task_id").Str + "/" + fingerprint(run)
}
