package described

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
)

// OPA is the decision log of Open Policy Agent. The input is whatever the caller sent, so the usual names are tried.
var OPA = description{
	name:         "opa",
	title:        "an OPA decision log",
	recognise:    anyOf(isOPADecision, isOPAMessage),
	manySessions: true,
	restates:     true, // an upload that is tried again
	remedies: reader.Remedies{
		Arguments: "send them to OPA as input.arguments, and do not mask them",
		Session:   "send it to OPA as input.session",
	},
	shapes: []shape{{
		// A request without an input only reads a document.
		when:    allOf(isOPADecision, anyOf(has("input"), mentions("erased", `"/input"`))),
		session: "input.session input.session_id input.sessionId",
		agent:   "input.agent.name input.agent input.agent_id",
		cwd:     "input.cwd",
		time:    "timestamp time",
		call: &call{
			id: "decision_id", tool: opaTool, server: "input.server", argumentsBy: opaArguments, finish: finishOPACall,
		},
	}},
}.format()

var (
	isOPADecision = has("decision_id", "labels", "path query")
	// A server's console may have many of these before its first decision.
	isOPAMessage = anyOf(
		allOf(is("msg", "Initializing server."), has("addrs")), has("msg", "client_addr", "req_id", "req_path"))
)

// A call's key depends on these and on opaArguments, so other places belong in gatewayCalls.
const opaTool path = "input.tool.name input.tool input.tool_name input.toolName input.params.name input.tool_call.name"

// opaArguments are unknown if a mask has removed or replaced any of them.
func opaArguments(decision gjson.Result) gjson.Result {
	const places = "input.arguments input.args input.tool_input input.tool_args input.parameters " +
		"input.params.arguments input.tool.arguments input.tool.args input.tool_call.arguments input.tool_call.args"
	for place := range strings.FieldsSeq(places) {
		if isMaskedWithin(decision, place) {
			return gjson.Result{}
		}
	}
	return path(places).in(decision)
}

// isMaskedWithin reports whether a mask has changed the value at a place, or a part of it.
func isMaskedWithin(decision gjson.Result, place string) bool {
	pointer := "/" + strings.ReplaceAll(place, ".", "/") + "/"
	changed := append(decision.Get("erased").Array(), decision.Get("masked").Array()...)
	return slices.ContainsFunc(changed, func(c gjson.Result) bool { return strings.HasPrefix(c.Str+"/", pointer) })
}

// envoyRequest is where Envoy's ext_authz describes the HTTP request.
const envoyRequest = "input.attributes.request.http"

// gatewayCalls are where gateways put a call, if opaTool has none. The tool and its arguments lie inside at.
var gatewayCalls = []struct {
	at, tool, arguments string
	when                condition
}{
	{"input.parsed_body", "params.name", "params.arguments", isToolsCall},              // Envoy
	{envoyRequest + ".body.@fromstr", "params.name", "params.arguments", isToolsCall},  // the same, unparsed
	{"input.request.http.parsed_body", "params.name", "params.arguments", isToolsCall}, // Kong
	{"input.request.body", "params.name", "params.arguments", isToolsCall},
	{"input.body", "params.name", "params.arguments", isToolsCall},
	{"input.request", "params.name", "params.arguments", isToolsCall},
	{"input.payload", "name", "args", has("name")},                      // ContextForge
	{"input.context.mcp", "resource_id", "args", is("feature", "tool")}, // ToolHive
	{"input.context", "tool_name", "tool_args", has("tool_name")},
}

var isToolsCall = is("method", "tools/call")

func finishOPACall(decision gjson.Result, call *toolcall.Call) {
	query := opaQuery(decision)
	if call.Tool == "" {
		readGatewayCall(decision, call)
		call.Tool = cmp.Or(call.Tool, toolcall.NoTool(cmp.Or(opaRequestKind.text(decision), query.Path, "query")))
		call.Server = cmp.Or(call.Server, reader.MCPServer(call.Tool))
		if session := opaMCPSession.text(decision); call.Session == "" && session != "" {
			call.Session = mcpwire.Hash(session)
		}
	}
	call.Live = &toolcall.Live{Action: toolcall.Unknown}
	if !decision.Get("error").Exists() {
		call.Live.Action = opaAction(query)
	}
	if call.Live.Action == toolcall.Deny {
		call.Status = toolcall.StatusBlocked
	}

	claims := cmp.Or(opaClaims(decision), bearerClaims(opaAuthorization.text(decision)))
	call.Principal = cmp.Or(opaPrincipal.text(decision), path("sub").text(gjson.Parse(string(claims))))
	if len(query.Masked) > 0 && slices.ContainsFunc(strings.Fields(string(opaPrincipal)), func(place string) bool {
		return isMaskedWithin(decision, place)
	}) {
		call.Principal = ""
	}
	call.SetClaims(claims)
	call.SetQuery(withoutCredentials(query))
}

const (
	opaRequestKind   path = "input.parsed_body.method input.method " + envoyRequest + ".method input.action"
	opaMCPSession    path = envoyRequest + ".headers.mcp-session-id input.request.http.headers.mcp-session-id"
	opaAuthorization path = envoyRequest + ".headers.authorization input.request.http.headers.authorization"
	opaPrincipal     path = "input.principal.sub input.principal.id input.principal " +
		"input.user.id input.user input.user_id"
)

func opaClaims(decision gjson.Result) toolcall.JSON {
	if claims := decision.Get("input.claims"); claims.IsObject() && !isMaskedWithin(decision, "input.claims") {
		return toolcall.JSON(claims.Raw)
	}
	return ""
}

func readGatewayCall(decision gjson.Result, call *toolcall.Call) {
	call.Arguments = reader.Unknown
	for _, g := range gatewayCalls {
		at := strings.TrimSuffix(g.at, ".@fromstr")
		if object := decision.Get(g.at); object.IsObject() && g.when(object) {
			if !isMaskedWithin(decision, at+"."+g.tool) {
				call.Tool = path(g.tool).text(object)
			}
			if !isMaskedWithin(decision, at+"."+g.arguments) && gjson.Valid(object.Raw) { // Envoy may cut a body short
				call.Arguments = reader.Arguments(object.Get(g.arguments))
			}
			return
		}
	}
}

var plainReference = regexp.MustCompile(`^data(\.\w+)+$`)

func opaQuery(decision gjson.Result) toolcall.Query {
	query := toolcall.QueryOf(toolcall.JSON(decision.Raw))
	query.Path = strings.Trim(query.Path, "/")
	// Envoy's plugin logs the value of its query. The query API logs a list of bindings, which is no rule's value.
	if asked := decision.Get("query").Str; plainReference.MatchString(asked) && decision.Get(envoyRequest).Exists() {
		query.Path = cmp.Or(query.Path, strings.ReplaceAll(strings.TrimPrefix(asked, "data."), ".", "/"))
	}
	return query
}
