package described

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// GeminiCLI is a saved session, as one object or as a header and then lines, or the output of
// --output-format stream-json. Calls that were rewound still ran, so they count.
var GeminiCLI = description{
	name:  "gemini-cli",
	title: "a Gemini CLI session",
	agent: "gemini-cli",
	recognise: anyOf(
		has("sessionId", "projectHash"),
		allOf(is("type", "gemini"), has("id", "timestamp")),
		allOf(is("type", "init"), has("session_id", "model", "timestamp")),
		allOf(is("type", "tool_use"), has("tool_id", "tool_name")),
	),
	owns:     anyOf(has("$set $patch tool_id"), allOf(is("type", "user"), has("id", "content")), isGeminiPrompt),
	restates: true,
	cutMarks: []string{"<tool_output_masked>", "Output too large. Showing", "Tool output was too large"},
	shapes: []shape{
		{session: "sessionId $set.sessionId session_id", ledByAgent: is("kind", "subagent"), header: true},
		{time: "timestamp", again: "messages $set.messages $patch $patch.updates", turn: &geminiTurn, inside: []shape{
			{when: anyOf(is("type", "user"), isGeminiPrompt), request: &request{
				id: "id", content: "displayContent content",
			}},
			{at: "toolCalls", time: "timestamp", inside: []shape{
				{when: has("name args"), call: &call{id: "id", tool: "name", arguments: "args", statuses: []status{
					{toolcall.StatusHeld, is("status", "awaiting_approval")},
				}}},
				{unpack: geminiOutcome, result: &result{
					id: "id", value: "response.output response.error response", statuses: geminiStatuses,
					echo: true, // later copies are shortened to save the model's context
				}},
			}},
			// A history that was restored or compressed may have its calls only as parts.
			{when: not(has("toolCalls")), inside: []shape{
				{at: "content.functionCall", when: has("id"), call: &call{
					id: "id", tool: "name", arguments: "args", echo: true,
				}},
				{at: "content.functionResponse", when: has("id"), result: &result{
					id: "id", value: "response.output response.error response", statuses: geminiStatuses,
					echo: true, optional: true,
				}},
			}},
		}},
		{when: is("type", "tool_use"), time: "timestamp", call: &call{
			id: "tool_id", tool: "tool_name", arguments: "parameters",
		}},
		// The stream's output is what was displayed, which is not always what the tool returned.
		{when: is("type", "tool_result"), time: "timestamp", result: &result{id: "tool_id", statuses: geminiStatuses}},
	},
}.format()

var isGeminiPrompt = allOf(is("type", "message"), is("role", "user"), has("timestamp"))

var geminiTurn = turn{
	when: anyOf(is("type", "gemini"), has("tokens")), id: "id", model: "model", usage: "tokens",
	// An answer that has only calls may be recorded together with their results.
	late: func(answer gjson.Result) bool {
		const together = 5 * time.Millisecond
		ended := reader.Time(answer.Get("toolCalls.0.timestamp"))
		return !ended.IsZero() && ended.Sub(reader.Time(answer.Get("timestamp"))) < together
	},
}

// geminiOutcome is a finished call's id and status with its own response. Its result may also hold the responses to
// the calls that were made with it.
func geminiOutcome(call gjson.Result) []gjson.Result {
	if !has("result")(call) && !is("status", "success", "error", "cancelled")(call) {
		return nil
	}
	response := "null"
	path("result.functionResponse").each(call, func(part gjson.Result) {
		if id := part.Get("id"); !id.Exists() || id.Str == call.Get("id").Str {
			response = cmp.Or(part.Get("response").Raw, response)
		}
	})
	id, status := toolcall.Text(call.Get("id").Str), toolcall.Text(call.Get("status").Str)
	return []gjson.Result{gjson.Parse(fmt.Sprintf(`{"id":%s,"status":%s,"response":%s}`, id, status, response))}
}

var geminiStatuses = []status{
	{toolcall.StatusBlocked, is("error.type", "policy_violation")},
	{toolcall.StatusBlocked, mentions("response.error error.message",
		"User denied execution", "User did not allow", "denied by policy", "Tool execution blocked")},
	{toolcall.StatusCancelled, anyOf(is("status", "cancelled"), starts("response.error", "[Operation Cancelled]"))},
	{toolcall.StatusToolError, anyOf(is("status", "error"), has("response.error"))},
}
