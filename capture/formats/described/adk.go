package described

import "github.com/woulddeny/woulddeny/toolcall"

// ADK is a session of Google's Agent Development Kit, or its events alone. Python writes the keys in snake case, and
// the API server in camel case.
var ADK = description{
	name:    "adk",
	aliases: []string{"google-adk"},
	title:   "an ADK session",
	recognise: anyOf(
		has("app_name appName", "user_id userId", "events"),
		has("invocation_id invocationId", "author"),
		has("events.0.invocation_id events.0.invocationId", "events.0.author"),
	),
	owns: has("author", "content"),
	shapes: []shape{
		{when: has("events"), session: "id session_id sessionId", inside: []shape{adkEvents("events")}},
		adkEvents(""),
	},
}.format()

func adkEvents(at path) shape {
	// These are how the framework asks the user about another call.
	isOwn := is("name", "adk_request_confirmation", "adk_request_credential", "adk_request_input")
	return shape{
		at:      at,
		when:    not(is("partial", "true")), // the whole event follows
		session: "session_id sessionId", agent: "author", time: "timestamp",
		inside: []shape{
			{when: is("author", "user"), request: &request{id: "id", content: "content.parts"}},
			{when: has("content.parts.#(function_call.name) content.parts.#(functionCall.name)"), answers: true},
			{at: "content.parts", inside: []shape{
				{at: "function_call functionCall", when: not(isOwn), call: &call{
					id: "id", tool: "name", arguments: "args",
				}},
				{at: "function_response functionResponse", when: not(isOwn), result: &result{
					id: "id", tool: "name", value: "response", statuses: []status{
						{toolcall.StatusBlocked, starts("response.error", "This tool call is rejected")},
						{toolcall.StatusHeld, starts("response.error", "This tool call requires confirmation")},
						{toolcall.StatusToolError, not(is("response.error", "", "false"))},
						{toolcall.StatusToolError, is("response.isError", "true")},
					},
				}},
				{at: "executable_code executableCode", call: &call{named: "code_execution", arguments: "@this"}},
				{at: "code_execution_result codeExecutionResult", result: &result{
					named: "code_execution", value: "output", optional: true,
					statuses: []status{{toolcall.StatusToolError, not(is("outcome", "OUTCOME_OK"))}},
				}},
				{at: "tool_call toolCall", unreadable: "it is a call of the model's own tools; read it with --map"},
			}},
		},
	}
}
