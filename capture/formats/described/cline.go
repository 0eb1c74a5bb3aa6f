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
	shapes: []shape{
		{when: is("role", "assistant"), time: "ts", inside: []shape{
			{at: "content", inside: []shape{
				{when: is("type", "tool_use"), call: &call{id: "id", tool: "name", arguments: "input"}},
				{unpack: clineXMLCalls, call: &call{tool: "name", server: "input.server_name", arguments: "input"}},
			}},
		}},
		{when: is("role", "user"), time: "ts", inside: []shape{
			{at: "content", when: is("type", "tool_result"), result: &result{
				id: "tool_use_id", value: "content", statuses: clineStatuses, optional: true,
			}},
			{unpack: clineXMLResults, result: &result{
				latest: true, value: "content", statuses: clineStatuses, optional: true,
			}},
		}},
	},
}.format()

var clineStatuses = []status{
	{toolcall.StatusBlocked, mentions("content", "The user denied this operation", "blocked by the .clineignore file")},
	{toolcall.StatusToolError, anyOf(is("is_error", "true"), mentions("content", "The tool execution failed"))},
}

var (
	// A tool is known by its form, so that new ones are read too: a tag that holds only other tags.
	clineCallStart = regexp.MustCompile(`<([a-z]+(?:_[a-z]+)+)>\s*<[a-z_]+>`)
	clineParameter = regexp.MustCompile(`<([a-z_]+)>`)
	clineResult    = regexp.MustCompile(`(?s)^\[[a-z_]+.*?\] Result:\s*`)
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

// clineXMLResults finds the text after "[tool for 'x'] Result:", which is in the same block or the next.
func clineXMLResults(message gjson.Result) []gjson.Result {
	blocks := message.Get("content.#.text").Array()
	for i, block := range blocks {
		heading := clineResult.FindString(block.Str)
		if heading == "" {
			continue
		}
		text := block.Str[len(heading):]
		if text == "" && i+1 < len(blocks) {
			text = blocks[i+1].Str
		}
		return []gjson.Result{gjson.Parse(`{"content":` + string(toolcall.Text(text)) + `}`)}
	}
	return nil
}
