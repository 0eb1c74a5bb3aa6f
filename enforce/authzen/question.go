package authzen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
)

// resultAction is woulddeny's own. It tells how a call ended, and asks whether the model may see the result.
const resultAction = "tools/result"

// otherMethods are the actions of MCP's methods that run no tool.
var otherMethods = []string{
	"initialize", "ping", "server/discover", "tools/list", "completion/complete", "logging/setLevel",
	"resources/list", "resources/templates/list", "resources/read", "resources/subscribe", "resources/unsubscribe",
	"subscriptions/listen", "prompts/list", "prompts/get",
	"tasks/get", "tasks/result", "tasks/cancel", "tasks/update", "tasks/list",
}

// A question is one evaluation. It is read in place, so that arguments keep every digit and the order of their keys.
type question struct{ subject, action, resource, context gjson.Result }

// questionIn reads an evaluation. What it leaves out is taken whole from the defaults.
func questionIn(evaluation gjson.Result, defaults question) question {
	part := func(key string, otherwise gjson.Result) gjson.Result {
		return firstGiven(evaluation.Get(key), otherwise)
	}
	return question{
		subject: part("subject", defaults.subject), action: part("action", defaults.action),
		resource: part("resource", defaults.resource), context: part("context", defaults.context),
	}
}

func firstGiven(values ...gjson.Result) gjson.Result {
	for _, value := range values {
		if value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

func (q question) check() error {
	for _, required := range []struct {
		name  string
		value gjson.Result
	}{
		{"subject.type", q.subject.Get("type")}, {"subject.id", q.subject.Get("id")},
		{"action.name", q.action.Get("name")},
		{"resource.type", q.resource.Get("type")}, {"resource.id", q.resource.Get("id")},
	} {
		if required.value.Type != gjson.String {
			return fmt.Errorf("%s must be a string", required.name)
		}
	}
	if q.context.Exists() && !q.context.IsObject() {
		return errors.New("context must be an object")
	}
	if q.name() == mcpwire.CallMethod && !q.isAboutTool() {
		return errors.New(`for the action tools/call, resource.type must be "tool"`)
	}
	return nil
}

func (q question) name() string      { return q.action.Get("name").Str }
func (q question) isAboutTool() bool { return q.resource.Get("type").Str == "tool" }
func (q question) runsNoTool() bool  { return slices.Contains(otherMethods, q.name()) }

// detail finds what AuthZEN has no fixed place for.
func (q question) detail(key string) gjson.Result {
	return firstGiven(q.action.Get("properties."+key), q.resource.Get("properties."+key), q.context.Get(key))
}

// call has no arguments if the question has none, since the default mapping for MCP leaves them out.
func (q question) call() toolcall.Call {
	call := toolcall.Call{
		Tool: q.name(), Principal: q.subject.Get("id").Str, Arguments: toolcall.JSON(q.detail("arguments").Raw),
		Agent: q.context.Get("agent").Str, Server: q.detail("server").Str,
		Session:     cmp.Or(q.context.Get("session").String(), q.context.Get("session_id").String()),
		UserRequest: q.context.Get("user_request").Str,
	}
	if q.isAboutTool() {
		call.Tool = q.resource.Get("id").Str
	}
	if claims := q.subject.Get("properties"); claims.IsObject() {
		call.SetClaims(toolcall.JSON(claims.Raw))
	}
	return call
}

// ending is the call as a question with the action tools/result tells of it.
func (q question) ending() (toolcall.Call, error) {
	call := q.call()
	call.ID, call.Status = q.context.Get("call_id").Str, q.detail("status").Str
	call.Result = toolcall.JSON(q.detail("result").Raw)
	if duration := q.detail("duration_ms"); duration.Type == gjson.Number {
		call.DurationMS = &duration.Num
	}
	statuses := []string{toolcall.StatusOK, toolcall.StatusToolError, toolcall.StatusCancelled}
	if call.ID == "" || call.Session == "" || !slices.Contains(statuses, call.Status) {
		return call, errors.New(
			"tools/result needs context.call_id, context.session, and a status of ok, tool_error or cancelled")
	}
	return call, nil
}
