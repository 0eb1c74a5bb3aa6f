package described

import (
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Pi is a session of the pi coding agent. Calls on a branch that was left still ran, so they count.
var Pi = description{
	name:  "pi",
	title: "a pi session",
	agent: "pi",
	recognise: anyOf(
		allOf(is("type", "session"), has("id", "timestamp", "cwd")),
		allOf(is("type", "message"), is("message.role", "toolResult")),
	),
	owns: anyOf(allOf(is("type", "message"), has("message.role")), is("type", "compaction", "branch_summary")),
	shapes: []shape{
		{when: is("type", "session"), session: "id", cwd: "cwd", header: true},
		{when: is("type", "message"), time: "timestamp", turn: &piTurn, inside: []shape{
			{when: is("message.role", "user"), request: &request{content: "message.content"}},
			{when: not(piWasStopped), inside: piCalls(nil)},
			{when: piWasStopped, inside: piCalls([]status{{toolcall.StatusCancelled, has("type")}})},
			{at: "message", when: is("role", "toolResult"), result: &result{
				id: "toolCallId", value: "content", cut: is("details.truncation.truncated", "true"),
				statuses: []status{
					{toolcall.StatusBlocked, piFailed(`^Tool execution was blocked|^Blocked by user`)},
					{toolcall.StatusCancelled, piFailed(`^Skipped due to queued|(^|\n)(Command|Operation) aborted$`)},
					{toolcall.StatusToolError, is("isError", "true")},
				},
			}},
		}},
	},
}.format()

// piWasStopped holds for an answer that broke off. None of its calls is run.
var piWasStopped = is("message.stopReason", "aborted", "error")

var piTurn = turn{
	when: is("message.role", "assistant"), id: "message.responseId message.timestamp",
	model: "message.model", usage: "message.usage", cost: "message.usage.cost.total",
}

func piCalls(statuses []status) []shape {
	return []shape{{at: "message.content", when: is("type", "toolCall"), call: &call{
		id: "id", tool: "name", statuses: statuses,
		argumentsBy: func(block gjson.Result) gjson.Result {
			return path("partialJson partialArgs arguments").in(block) // pi guesses the end of those that broke off
		},
	}}}
}

func piFailed(pattern string) condition {
	matches := regexp.MustCompile(pattern).MatchString
	return allOf(is("isError", "true"), func(result gjson.Result) bool {
		return matches(result.Get("content.0.text").Str)
	})
}
