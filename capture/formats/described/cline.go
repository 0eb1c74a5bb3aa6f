package described

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Cline is a task's api_conversation_history.json. Its calls are tool_use blocks, or XML in the model's text.
var Cline = description{
	name:      "cline",
	title:     "a Cline task",
	agent:     "cline",
	recognise: allOf(is("role", "user"), mentions("content", "<task>"), mentions("content", "<environment_details>")),
	owns:      allOf(has("role", "content"), not(has("tool_calls"))),
	remedies:  reader.Remedies{Time: "Cline keeps none in this file"},
	cutMarks:  []string{"[[NOTE] This file read has been removed"},
	shapes: []shape{
		{when: is("role", "assistant"), time: "ts", answers: true, inside: []shape{
			{at: "content", inside: []shape{
				{when: is("type", "tool_use"), call: &call{
					id: "id", tool: "name", arguments: "input", byOrder: true,
				}},
				{unpack: clineXMLCalls, call: &call{tool: "name", server: "input.server_name", arguments: "input"}},
			}},
		}},
		{when: is("role", "user"), time: "ts", inside: []shape{{
			unpack: clineParts, request: &request{content: "words"},
			inside: []shape{{when: anyOf(has("tool"), not(is("id", ""))), result: &result{
				id: "id", tool: "tool", subject: "subject", value: "content", statuses: clineStatuses, optional: true,
			}}},
		}}},
	},
}.format()

const clineDenial, clineFailure = "The user denied this operation", "The tool execution failed"

// clineStatuses go by how a result starts, since a file that was read may say anything further on.
var clineStatuses = []status{
	{toolcall.StatusBlocked, starts("content", clineDenial, "Command execution blocked by")},
	{toolcall.StatusBlocked, allOf(starts("content", clineFailure, "Access to "), mentions("content",
		"blocked by the .clineignore file", "blocked by CLINE_COMMAND_PERMISSIONS", "is not available in PLAN MODE"))},
	{toolcall.StatusCancelled, anyOf(is("skipped", "true"), starts("content",
		"Command cancelled", "Command was cancelled", "Task was interrupted before this tool call",
		"Skipping tool ", "Tool was interrupted and not executed"))},
	{toolcall.StatusToolError, anyOf(is("is_error", "true"), starts("content",
		clineFailure, "Command failed with exit code", "Command terminated by signal", "Command execution timed out"))},
	{toolcall.StatusToolError, allOf(is("tool", "use_mcp_tool"), starts("content", "Error:\n"))},
}

var (
	// A tool is known by its form, so that new ones are read too: a tag that holds only other tags.
	clineCallStart = regexp.MustCompile(`<([a-z]+(?:_[a-z]+)+)>\s*<[a-z_]+>`)
	clineParameter = regexp.MustCompile(`<([a-z_]+)>`)
)

// clineXMLCalls turns each <tool><parameter>text</parameter></tool> into {"name": …, "input": {…}}.
// The text is not escaped, so no XML parser reads it. A call that was cut short has no input.
func clineXMLCalls(block gjson.Result) (calls []gjson.Result) {
	text := path("text @this").in(block).Str
	for {
		match := clineCallStart.FindStringSubmatchIndex(text)
		if match == nil {
			return calls
		}
		tool := text[match[2]:match[3]]
		body, rest, closed := strings.Cut(text[match[3]+len(">"):], "</"+tool+">")
		input := "null"
		if closed {
			input = clineParameters(body)
		}
		calls = append(calls, gjson.Parse(`{"name":"`+tool+`","input":`+input+`}`))
		text = rest
	}
}

func clineParameters(body string) string {
	var members []string
	for {
		match := clineParameter.FindStringSubmatchIndex(body)
		if match == nil {
			return "{" + strings.Join(members, ",") + "}"
		}
		name := body[match[2]:match[3]]
		body = body[match[1]:]
		closing := "</" + name + ">"
		end := strings.Index(body, closing)
		if name == "content" {
			end = strings.LastIndex(body, closing) // a file may have the tag in it
		}
		if end < 0 {
			return "null"
		}
		value := strings.TrimSpace(body[:end])
		raw := string(toolcall.Text(value))
		if name == "arguments" && reader.IsJSON(value) {
			raw = value // those of a call to an MCP server
		}
		members = append(members, `"`+name+`":`+raw)
		body = body[end+len(closing):]
	}
}
