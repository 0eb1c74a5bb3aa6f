package described

import (
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// QwenCode is a session's chat file. Its rows look like Claude Code's, but hold messages of Gemini's API.
var QwenCode = description{
	name:    "qwen-code",
	aliases: []string{"qwen"},
	title:   "a Qwen Code session",
	agent:   "qwen-code",
	recognise: allOf(has("uuid", "sessionId", "type"),
		anyOf(has("message.parts"), allOf(is("type", "system"), has("systemPayload")))),
	owns:     has("uuid", "sessionId", "systemPayload provenance"),
	restates: true,
	cutMarks: []string{"Tool output was too large", "[Old tool result content cleared]"},
	shapes: []shape{{
		session: "forkedFrom.sessionId sessionId", // a copied call belongs to the session that made it
		cwd:     "cwd", time: "timestamp", ledByAgent: is("isSidechain", "true"),
		turn: &turn{when: is("type", "assistant"), id: "uuid", model: "model", usage: "usageMetadata"},
		inside: []shape{
			{
				when: allOf(is("type", "user"),
					is("subtype", "", "mid_turn_user_message"), is("provenance", "", "real_user")),
				request: &request{id: "uuid", content: "systemPayload.displayText message.parts"},
			},
			{when: is("type", "assistant"), answers: true},
			{at: "message.parts.functionCall", call: &call{id: "id", tool: "name", argumentsBy: argsOrNone}},
			{unpack: qwenResults, result: &result{
				id: "id", tool: "name", value: "response.output response.error response", statuses: qwenStatuses,
			}},
		},
	}},
}.format()

var qwenStatuses = append([]status{
	{toolcall.StatusBlocked, is("errorType", "execution_denied")},
	{toolcall.StatusBlocked, mentions("response.error", "but that permission was declined", "Plan mode blocked")},
}, geminiStatuses...)

// argsOrNone allows for Gemini's API, which leaves out the arguments of a tool that has none.
func argsOrNone(call gjson.Result) gjson.Result {
	if arguments := call.Get("args"); arguments.Exists() {
		return arguments
	}
	return gjson.Parse("{}")
}

// qwenResults gives each response of a row the row's outcome, if that is of the same call.
func qwenResults(row gjson.Result) (results []gjson.Result) {
	outcome := row.Get("toolCallResult")
	path("message.parts.functionResponse").each(row, func(part gjson.Result) {
		id := part.Get("id").Str
		result := map[string]any{
			"id": id, "name": part.Get("name").Str, "response": toolcall.JSON(part.Get("response").Raw),
		}
		if outcome.Get("callId").Str == id || row.Get("message.parts.#").Int() == 1 {
			result["status"], result["errorType"] = outcome.Get("status").Str, outcome.Get("errorType").Str
		}
		results = append(results, objectOf(result))
	})
	return results
}
