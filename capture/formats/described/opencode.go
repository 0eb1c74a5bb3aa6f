package described

import "github.com/woulddeny/woulddeny/toolcall"

// Opencode is the output of `opencode export` or `opencode run --format json`, or the messages of its server.
var Opencode = description{
	name:  "opencode",
	title: "an opencode session",
	agent: "opencode",
	recognise: anyOf(
		allOf(starts("info.id", "ses_"), has("messages")),
		has("info.sessionID", "parts"),
		has("sessionID", "part"),
	),
	owns:     has("sessionID"),
	restates: true,
	cutMarks: []string{"[Old tool result content cleared]"},
	shapes: []shape{
		{
			when: has("info.directory"), session: "info.id", cwd: "info.directory", ledByAgent: has("info.parentID"),
			header: true,
		},
		{
			session: "info.sessionID sessionID", cwd: "info.path.cwd", again: "messages",
			inside: []shape{{
				when: is("info.role", "user"), request: &request{id: "info.id", content: "parts"},
			}, {
				at: "parts part @this", when: is("type", "tool"), time: "state.time.start",
				call: &call{id: "callID", tool: "tool", arguments: "state.input"},
				inside: []shape{{when: is("state.status", "completed", "error"), result: &result{
					id:    "callID",
					value: "state.output state.error",
					end:   "state.time.end",
					cut:   is("state.metadata.truncated", "true"),
					statuses: []status{
						{toolcall.StatusBlocked, mentions("state.error",
							"The user rejected permission", "The user has specified a rule which prevents")},
						{toolcall.StatusCancelled, starts("state.error", "Tool execution aborted")},
						{toolcall.StatusToolError, is("state.status", "error")},
					},
				}}},
			}},
		},
	},
}.format()
