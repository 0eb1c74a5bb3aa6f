package described

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// OPA is the decision log of Open Policy Agent. The input is whatever the caller sent, so the usual names are tried.
var OPA = description{
	name:         "opa",
	title:        "an OPA decision log",
	recognise:    has("decision_id", "labels", "path query"),
	manySessions: true,
	restates:     true, // an upload that is tried again
	remedies: reader.Remedies{
		Arguments: "send them to OPA as input.arguments, and do not mask them",
		Session:   "send it to OPA as input.session",
	},
	shapes: []shape{
		{when: not(has(opaTool)), unreadable: "its input names no tool; keep only the decisions on tool calls, " +
			"or say where the name is with --map tool=input.KEY"},
		{
			when:    has(opaTool),
			session: "input.session input.session_id input.sessionId",
			agent:   "input.agent.name input.agent input.agent_id",
			cwd:     "input.cwd",
			time:    "timestamp time",
			call: &call{
				id: "decision_id", tool: opaTool, server: "input.server", argumentsBy: opaArguments,
				statuses: []status{{toolcall.StatusBlocked, opaRefused}}, finish: addOPAQuery,
			},
		},
	},
}.format()

const opaTool path = "input.tool.name input.tool input.tool_name input.toolName input.params.name input.tool_call.name"

// opaRefused goes by the rule's name, since true is a refusal for one rule and a permission for another.
func opaRefused(decision gjson.Result) bool {
	rule := decision.Get("path").Str
	switch rule[strings.LastIndexByte(rule, '/')+1:] {
	case "allow", "allowed":
		return is("result", "false")(decision)
	case "deny":
		return anyOf(is("result", "true"), has("result.0"))(decision)
	}
	return anyOf(is("result.allow result.allowed", "false"), is("result.deny", "true"), has("result.deny.0"))(decision)
}

// opaArguments are unknown if a mask has removed or replaced any of them.
func opaArguments(decision gjson.Result) gjson.Result {
	const places = "input.arguments input.args input.tool_input input.tool_args input.parameters " +
		"input.params.arguments input.tool.arguments input.tool.args input.tool_call.arguments input.tool_call.args"
	changed := append(decision.Get("erased").Array(), decision.Get("masked").Array()...)
	for place := range strings.FieldsSeq(places) {
		pointer := "/" + strings.ReplaceAll(place, ".", "/") + "/"
		for _, change := range changed {
			if strings.HasPrefix(change.Str+"/", pointer) {
				return gjson.Result{}
			}
		}
	}
	return path(places).in(decision)
}

func addOPAQuery(decision gjson.Result, call *toolcall.Call) {
	logged := toolcall.Call{Extra: toolcall.JSON(`{"` + toolcall.QueryField + `":` + decision.Raw + "}")}
	query, _ := logged.Query()
	call.SetQuery(query)
}
