package described

import "github.com/woulddeny/woulddeny/toolcall"

// CopilotCLI is a session's events. A call shows when the model asks for it, and again when it starts.
var CopilotCLI = description{
	name:    "copilot-cli",
	aliases: []string{"copilot"},
	title:   "a Copilot CLI session",
	agent:   "copilot-cli",
	recognise: allOf(has("data"), anyOf(
		allOf(is("type", "session.start"), has("data.sessionId")),
		is("type", "assistant.turn_start", "assistant.message", "tool.execution_start", "tool.execution_complete"),
	)),
	owns:     allOf(mentions("type", "."), has("data")),
	restates: true,
	cutMarks: []string{"Output too large to read at once"},
	shapes: []shape{
		{
			when:    is("type", "session.start", "session.resume", "session.context_changed"),
			session: "data.sessionId", cwd: "data.context.cwd data.cwd", header: true,
		},
		{time: "timestamp", inside: []shape{
			{
				when: allOf(is("type", "user.message"), is("data.source", "", "user"),
					not(has("agentId data.parentToolCallId"))),
				request: &request{id: "id", content: "data.content"},
			},
			{at: "data.toolRequests", call: &call{
				id: "toolCallId", tool: "name", server: "mcpServerName", arguments: "arguments", echo: true,
			}},
			{when: is("type", "tool.execution_start", "tool.user_requested", "external_tool.requested"), call: &call{
				id: "data.toolCallId", tool: "data.toolName", server: "data.mcpServerName", arguments: "data.arguments",
			}},
			{when: allOf(is("type", "permission.completed"), starts("data.result.kind", "denied")), result: &result{
				id: "data.toolCallId", optional: true, statuses: []status{{toolcall.StatusBlocked, has("data")}},
			}},
			{when: is("type", "tool.execution_complete"), result: &result{
				id:    "data.toolCallId",
				value: "data.result.content data.error.message",
				statuses: []status{
					{toolcall.StatusBlocked, is("data.error.code", "rejected", "denied")},
					{toolcall.StatusToolError, is("data.success", "false")},
				},
			}},
		}},
	},
}.format()
