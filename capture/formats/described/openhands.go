package described

import (
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// OpenHands is a conversation's events: the actions and observations of version 0, or the events of the SDK.
// They stand alone, in a page of the server's API, or in the history of an evaluation's instance.
var OpenHands = description{
	name:      "openhands",
	title:     "OpenHands events",
	agent:     "openhands",
	recognise: anyOf(isOpenHandsEvent, holdsOpenHandsEvents),
	owns:      anyOf(has("instance_id"), has("kind", "source")),
	restates:  true,
	cutMarks:  []string{"Observation truncated due to length", "<response clipped>"},
	doubt: func(file string) string {
		if filepath.Base(filepath.Dir(file)) != "events" {
			return ""
		}
		return "OpenHands keeps each event in a file of its own, which parts calls from their results and refusals; " +
			"join a conversation's events with: jq -s 'sort_by(.timestamp)' events/*.json"
	},
	shapes: []shape{
		{when: anyOf(has("instance_id"), is("id", "0"), is("kind", "SystemPromptEvent")), opens: true},
		{time: "timestamp", again: "history trajectory events items", inside: []shape{
			{
				when: allOf(is("source", "user"), anyOf(is("action", "message"), is("kind", "MessageEvent")),
					not(has("sender"))),
				request: &request{content: "args.content llm_message.content"},
			},
			{when: has("action", "args"), inside: openHandsActions},
			{when: allOf(has("observation"), not(has("kind"))), inside: openHandsObservations},
			{when: is("kind", "ActionEvent"), call: &call{
				id: "tool_call_id", tool: "tool_name", arguments: "tool_call.arguments tool_call.function.arguments",
			}},
			{when: is("kind", "ObservationEvent", "UserRejectObservation", "AgentErrorEvent"), result: &result{
				id:    "tool_call_id",
				value: "observation.content observation.output observation error rejection_reason",
				statuses: []status{
					{toolcall.StatusBlocked, is("kind", "UserRejectObservation")},
					{toolcall.StatusToolError, is("kind", "AgentErrorEvent")},
					{toolcall.StatusToolError, is("observation.is_error", "true")},
				},
			}},
			{when: is("kind", "ACPToolCallEvent"), unreadable: "it is an ACP agent's call; give that agent's own log"},
		}},
	},
}.format()

var isOpenHandsEvent = allOf(is("source", "agent", "user", "environment"), anyOf(
	has("id", "action", "args"),
	has("id", "observation", "extras"),
	is("kind", "SystemPromptEvent", "MessageEvent", "ActionEvent", "ObservationEvent", "UserRejectObservation"),
))

func holdsOpenHandsEvents(document gjson.Result) bool {
	return isOpenHandsEvent(path("history.0 trajectory.0 events.0 items.0").in(document)) ||
		isOpenHandsEvent(document.Get("history.0.0")) // early evaluations pair each action with its observation
}

var openHandsActions = []shape{
	{when: has("tool_call_metadata"), call: &call{
		id:          "tool_call_metadata.tool_call_id",
		tool:        "tool_call_metadata.function_name",
		argumentsBy: openHandsArguments,
		statuses:    openHandsConfirmations,
	}},
	// A model without function calling has its actions logged without metadata.
	{
		when: allOf(not(has("tool_call_metadata")), is("source", "agent"), not(is("action",
			"message", "system", "null", "recall", "change_agent_state", "condensation", "condensation_request"))),
		call: &call{id: "id", tool: "action", arguments: "args", statuses: openHandsConfirmations},
	},
}

var openHandsConfirmations = []status{
	{toolcall.StatusBlocked, is("args.confirmation_state args.is_confirmed", "rejected")},
	{toolcall.StatusHeld, is("args.confirmation_state args.is_confirmed", "awaiting_confirmation")},
}

var openHandsObservations = []shape{
	{when: has("tool_call_metadata"), result: &result{
		id: "tool_call_metadata.tool_call_id", value: "content", statuses: openHandsOutcomes,
	}},
	{when: allOf(not(has("tool_call_metadata")), has("cause")), result: &result{
		id: "cause", value: "content", statuses: openHandsOutcomes, optional: true,
	}},
}

var openHandsOutcomes = []status{
	{toolcall.StatusBlocked, is("observation", "user_rejected")},
	{toolcall.StatusToolError, anyOf(is("observation", "error"), is("success", "false"))},
}

// openHandsArguments are those that the model gave. An action's own args have other names and added defaults.
func openHandsArguments(action gjson.Result) gjson.Result {
	metadata := action.Get("tool_call_metadata")
	id := metadata.Get("tool_call_id").Str
	for _, asked := range metadata.Get("model_response.choices.0.message.tool_calls").Array() {
		if asked.Get("id").Str == id {
			return asked.Get("function.arguments")
		}
	}
	return action.Get("args.arguments") // only a call to an MCP server has these
}
