package described

import (
	"regexp"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Cursor is an agent's transcript. Its calls have no times, and seldom ids or results.
var Cursor = description{
	name:         "cursor",
	title:        "a Cursor transcript",
	agent:        "cursor",
	recognise:    allOf(is("role", "user", "assistant"), has("message.content.0.type"), not(has("message.role"))),
	owns:         has("role", "message.content"),
	sessionFile:  regexp.MustCompile(`(` + uuid + `)\.jsonl$`),
	subagentFile: regexp.MustCompile(`/subagents/[^/]+$`),
	remedies:     reader.Remedies{Time: "Cursor keeps none in this file"},
	shapes: []shape{
		{when: is("role", "user"), request: &request{content: "message.content"}},
		{at: "message.content", inside: []shape{
			{when: is("type", "tool_use"), call: &call{
				id: "id", tool: "name", server: "input.server", arguments: "input",
			}},
			{when: allOf(is("type", "tool_result"), has("tool_use_id")), result: &result{
				id: "tool_use_id", value: "content", optional: true,
				statuses: []status{{toolcall.StatusToolError, is("is_error", "true")}},
			}},
		}},
	},
}.format()
