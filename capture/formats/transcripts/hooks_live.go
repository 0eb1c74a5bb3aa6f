package transcripts

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A HookKind is what a hook event tells.
type HookKind int

// The kinds of event. Those of no use to a policy are HookOther.
const (
	HookOther HookKind = iota
	// HookPrompt has what the person wrote.
	HookPrompt
	// HookBefore comes before a call, and can stop it.
	HookBefore
	// HookAsking says that a call is put to the person. Gemini CLI does not say which.
	HookAsking
	// HookAfter has a call's outcome, before the model sees it.
	HookAfter
	// HookBatch repeats the outcomes of several calls. It alone tells of a call that the person refused.
	HookBatch
	// HookTurnEnd says that the agent has stopped working.
	HookTurnEnd
)

var hookKinds = map[string]HookKind{
	"userpromptsubmit": HookPrompt, "beforeagent": HookPrompt,
	"pretooluse": HookBefore, "beforetool": HookBefore,
	"permissionrequest": HookAsking,
	"posttooluse":       HookAfter, "aftertool": HookAfter,
	"posttoolusefailure": HookAfter, "permissiondenied": HookAfter,
	"posttoolbatch": HookBatch,
	"stop":          HookTurnEnd, "interrupt": HookTurnEnd, "afteragent": HookTurnEnd, "sessionend": HookTurnEnd,
}

// A HookEvent is one event as an agent hands it to a hook. Its texts are parts of the event's own.
type HookEvent struct {
	Kind                  HookKind
	Name, Session, Prompt string
	// Calls has one call, or for HookBatch any number.
	Calls []toolcall.Call
	// Response is that of HookAfter, in the agent's own shape.
	Response toolcall.JSON
}

// ParseHookEvent reads an event that comes straight from an agent. Unlike a log, that has not been redacted, so
// arguments and results are taken as they are.
func ParseHookEvent(text string) (HookEvent, error) {
	event := gjson.Parse(text)
	if !reader.IsJSON(text) || event.Get("hook_event_name").Str == "" {
		return HookEvent{}, errors.New("a hook event is a JSON object with hook_event_name, of at most 200 levels")
	}
	e := HookEvent{Name: event.Get("hook_event_name").Str, Session: reader.Session(event)}
	e.Kind = hookKinds[strings.ToLower(e.Name)]
	switch e.Kind {
	case HookPrompt:
		e.Prompt = hookWords(event)
	case HookBefore, HookAsking:
		e.Calls = []toolcall.Call{e.callOf(event, event)}
	case HookAfter:
		result, status := hookOutcome(event)
		e.Calls, e.Response = []toolcall.Call{e.endOf(event, event, result, status)}, toolcall.JSON(result.Raw)
	case HookBatch:
		for _, item := range event.Get("tool_calls").Array() {
			result := item.Get("tool_response")
			e.Calls = append(e.Calls, e.endOf(event, item, result, batchStatus(result)))
		}
	default:
		if event.Get("notification_type").Str == "ToolPermission" {
			e.Kind, e.Calls = HookAsking, []toolcall.Call{{Session: e.Session}}
			return e, nil
		}
		if e.Kind == HookOther && looksLikeCall(event) {
			return e, errors.New("the event holds a tool call, and is of a kind that woulddeny does not know")
		}
	}
	if slices.ContainsFunc(e.Calls, func(c toolcall.Call) bool { return c.Tool == "" }) {
		return e, errors.New("the event has no tool_name")
	}
	return e, nil
}

// SkimHookEvent reads what is needed to answer an event that ParseHookEvent refuses.
func SkimHookEvent(text string) HookEvent {
	event := gjson.Parse(text)
	name, tool := event.Get("hook_event_name").Str, event.Get("tool_name").Str
	return HookEvent{
		Kind: hookKinds[strings.ToLower(name)], Name: name,
		Calls:    []toolcall.Call{{Tool: tool, Server: reader.MCPServer(tool)}},
		Response: toolcall.JSON(event.Get("tool_response").Raw),
	}
}

// callOf reads the call in item, which is the event or a member of its batch.
func (e *HookEvent) callOf(event, item gjson.Result) toolcall.Call {
	call := toolcall.Call{
		ID: item.Get("tool_use_id").Str, Session: e.Session, Tool: item.Get("tool_name").Str, Cwd: event.Get("cwd").Str,
	}
	call.Server = cmp.Or(reader.MCPServer(call.Tool), item.Get("mcp_context.server_name").Str)
	if input := item.Get("tool_input"); input.Type != gjson.Null {
		call.Arguments = toolcall.JSON(input.Raw)
	}
	call.Extra = withField(call.Extra, "permission_mode", event.Get("permission_mode").Str)
	if project := startFolder(event.Get("transcript_path").Str, call.Cwd); project != call.Cwd {
		call.Extra = withField(call.Extra, "project_dir", project)
	}
	return call
}

func (e *HookEvent) endOf(event, item, result gjson.Result, status string) toolcall.Call {
	call := e.callOf(event, item)
	call.Status = status
	if result.Type != gjson.Null {
		call.Result = cmp.Or(reader.Result(result), toolcall.JSON(result.Raw))
	}
	if took := item.Get("duration_ms").Num; took > 0 && !math.IsInf(took, 0) {
		call.DurationMS = &took
	}
	call.Extra = withField(call.Extra, "approval", claudeApproval(call.Tool, status, "", leadingText(result)))
	return call
}
