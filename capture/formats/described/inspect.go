package described

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Inspect is an evaluation's log as JSON, or one of its samples. Each sample is a session.
//
// A call may show three times: in the model's event, in the tool's event and in the messages. None has them all. An
// agent behind a bridge has no tool events, and the messages lack what sub-agents did and what was compacted.
var Inspect = description{
	name:      "inspect",
	aliases:   []string{"inspect-ai"},
	title:     "an Inspect log",
	recognise: anyOf(has("eval.task", "eval.model"), isInspectSample),
	cutMarks:  []string{"was too long to be displayed"},
	shapes: []shape{
		{when: has("eval"), header: true, sessionBy: func(log gjson.Result, _ string) string {
			return cmp.Or(log.Get("eval.task_id").Str, fingerprint(log.Get("eval")))
		}},
		{again: "samples", inside: []shape{{
			when:        has("id", "epoch"),
			sessionBy:   inspectSession,
			attachments: "attachments transcript.content",
			inside: []shape{
				// Later messages in the user's role are the solver's.
				{when: not(has("input.0.role")), request: &request{content: "input"}},
				{at: "input", when: is("role", "user"), request: &request{content: "content"}},
				{at: "events transcript.events", time: "timestamp", again: "events", inside: inspectEvents},
				{at: "messages", when: not(is("source", "input")), inside: inspectMessages},
			},
		}}},
	},
}.format()

var isInspectSample = has("epoch", "id", "target", "messages events")

// inspectSession prefers the sample's uuid, which it keeps when a retry copies it into a new log.
func inspectSession(sample gjson.Result, task string) string {
	if uuid := path("uuid").text(sample); uuid != "" {
		return uuid
	}
	if task == "" {
		task = fingerprint(sample)
	}
	return task + "/" + sample.Get("id").String() + "/" + sample.Get("epoch").String()
}

var inspectEvents = []shape{
	{at: "output.choices", when: has("message.role"), inside: []shape{
		{at: "message.tool_calls", call: &call{
			id: "id", tool: "function", arguments: "arguments", view: "model", echo: true,
		}},
	}},
	{
		when: is("event", "tool"),
		call: &call{id: "id", tool: "function", arguments: "arguments", view: "tool"},
		inside: []shape{{when: not(is("pending", "true")), result: &result{
			id: "id", value: "error.message result", end: "completed", cut: has("truncated"),
			statuses: inspectStatuses, view: "tool",
		}}},
	},
}

var inspectMessages = []shape{
	{when: is("role", "assistant"), answers: true},
	{at: "tool_calls", call: &call{id: "id", tool: "function", arguments: "arguments", view: "messages", echo: true}},
	{when: is("role", "tool"), result: &result{
		id: "tool_call_id", tool: "function", value: "error.message content", statuses: inspectStatuses,
		view: "messages", echo: true, optional: true,
	}},
	{at: "content", when: is("type", "tool_use"), // a tool that the model's provider runs
		call:   &call{id: "id", tool: "name", server: "context", arguments: "arguments"},
		result: &result{id: "id", value: "error result", statuses: inspectStatuses},
	},
}

var inspectStatuses = []status{
	{toolcall.StatusBlocked, is("error.type", "approval")},
	{toolcall.StatusCancelled, is("error.type", "cancelled")},
	{toolcall.StatusToolError, anyOf(has("error"), is("failed", "true"))},
}
