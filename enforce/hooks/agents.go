// Package hooks speaks with coding agents' hooks: it answers their events in serve (answer.go), brings the events of
// command hooks there (client.go), and writes the settings that make an agent send them (settings.go).
//
// A hook only tightens. It answers deny, ask or nothing, and never allow, which would skip the agent's own prompt.
package hooks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/formats/transcripts"
	"github.com/woulddeny/woulddeny/enforce/desk"
	"github.com/woulddeny/woulddeny/toolcall"
)

// An Agent is a coding agent's client, with the forms in which it takes answers.
type Agent struct {
	// Name is in its route. Recorded is the agent of its calls, unless the hook names another.
	Name, Recorded string
	// asks says that it can be told to put a call to its user.
	asks bool
	// events are those that its hook is set up for.
	events []string
	rule   func(decision, reason string) object
	// screen replaces a result by its redaction, or withholds it for a reason.
	screen func(event *transcripts.HookEvent, redacted toolcall.JSON, reason string) object
}

type object = map[string]any

// Agents are those that have a route.
var Agents = []*Agent{claudeCode, codex, gemini}

var claudeCode = &Agent{
	Name: "claude-code", Recorded: "claude-code", asks: true,
	events: []string{
		"UserPromptSubmit", "PreToolUse", "PermissionRequest", "PermissionDenied",
		"PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SessionEnd",
	},
	rule: permissionDecision, screen: replaceOutput,
}

// Codex takes "ask" for a broken hook, and runs the call.
var codex = &Agent{
	Name: "codex", Recorded: "codex",
	events: []string{"UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop"},
	rule:   permissionDecision,
	screen: replaceByReason("block"),
}

// Gemini CLI takes "ask", but then prompts even for a call that its own policy denies. That would loosen it.
var gemini = &Agent{
	Name: "gemini", Recorded: "gemini-cli",
	events: []string{"BeforeAgent", "BeforeTool", "Notification", "AfterTool", "AfterAgent", "SessionEnd"},
	rule:   plainDecision,
	screen: replaceByReason("deny"),
}

// Named finds an agent.
func Named(name string) (*Agent, error) {
	for _, agent := range Agents {
		if agent.Name == name {
			return agent, nil
		}
	}
	return nil, fmt.Errorf("unknown agent %q; use claude-code, codex or gemini", name)
}

// Nothing is the answer that leaves everything to the agent.
const Nothing = "{}"

func encode(answer object) string {
	text, _ := json.Marshal(answer) // it holds only texts and valid JSON
	return string(text)
}

// Before gives a desk's answer on a call in the agent's form.
func (a *Agent) Before(answer desk.Answer) string {
	if answer.Action == toolcall.Allow {
		return Nothing
	}
	return encode(a.rule(strings.ToLower(string(answer.Action)), answer.Reason))
}

func plainDecision(decision, reason string) object {
	return object{"decision": decision, "reason": reason}
}

func permissionDecision(decision, reason string) object {
	return object{"hookSpecificOutput": object{
		"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
	}}
}

// replaceByReason is for an agent whose model reads a decision's reason in place of the result.
func replaceByReason(decision string) func(*transcripts.HookEvent, toolcall.JSON, string) object {
	return func(_ *transcripts.HookEvent, redacted toolcall.JSON, reason string) object {
		text := gjson.Parse(string(redacted)).String()
		return plainDecision(decision, cmp.Or(reason, "Result redacted by policy: "+text))
	}
}

// replaceOutput is for Claude Code, where "block" only adds a remark to the result. A built-in tool's output is
// replaced only by one of the same shape, and a failure's text not at all.
func replaceOutput(event *transcripts.HookEvent, redacted toolcall.JSON, reason string) object {
	if event.Name != "PostToolUse" {
		return object{}
	}
	answer := object{}
	var output any = redacted
	if reason != "" {
		answer, output = plainDecision("block", reason), reason
		if event.Calls[0].Server == "" {
			output = emptied(gjson.Parse(string(event.Response)), deepestShape)
		}
	}
	answer["hookSpecificOutput"] = object{"hookEventName": event.Name, "updatedToolOutput": output}
	return answer
}

// shapeKeys hold one of a few words, which say what shape the rest has.
var shapeKeys = []string{"type", "mode", "status"}

// deepestShape is more levels than any built-in tool's output has.
const deepestShape = 8

// emptied is a value of the same shape, down to some level, that says nothing.
func emptied(value gjson.Result, levels int) any {
	switch {
	case levels == 0:
		return nil
	case value.IsArray():
		return []any{}
	case value.IsObject():
		members := object{}
		for key, member := range value.Map() {
			members[key] = emptied(member, levels-1)
			if slices.Contains(shapeKeys, key) && member.Type == gjson.String {
				members[key] = member.Str
			}
		}
		return members
	case value.Type == gjson.String:
		return ""
	case value.Type == gjson.Number:
		return 0
	}
	return value.Value()
}
