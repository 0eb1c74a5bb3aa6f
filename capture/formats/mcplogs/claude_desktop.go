package mcplogs

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/text/when"
)

// ClaudeDesktop is mcp.log and mcp-server-*.log. Lines that are not messages are the server's stderr.
var ClaudeDesktop = reader.Format{
	Name:      "claude-desktop",
	Title:     "a Claude Desktop MCP log",
	Recognise: hasDesktopLine,
	Read:      readClaudeDesktop,
	Remedies: reader.Remedies{
		Arguments: "the log cuts long messages; record with `woulddeny proxy`",
		Session:   "the log starts after the handshake",
	},
}

var desktopLine = regexp.MustCompile(
	`^\d{4}-\S+ \[[^\]]+\] \[[^\]]+\] (Message from|Initializing server|Server started)`)

// hasDesktopLine goes line by line, since the pattern would otherwise be tried at every byte of every file's start.
func hasDesktopLine(head reader.Head) bool {
	for line := range strings.Lines(head.Text) {
		if line[0] >= '0' && line[0] <= '9' && desktopLine.MatchString(line) {
			return true
		}
	}
	return false
}

var desktopPrefix = regexp.MustCompile(`^(\S+) \[([^\]]+)\] \[([^\]]+)\] Message from (client|server): `)

func readClaudeDesktop(in *reader.Input, out *reader.Sink) error {
	const longestPrefix = 400
	log := newMessages(out)
	return log.queue.ReadLines(in, func(line int64, text string) {
		match := desktopPrefix.FindStringSubmatch(text[:min(len(text), longestPrefix)])
		if match == nil {
			return
		}
		prefix, stamp, name, sender := match[0], match[1], match[2], match[4]
		if name == "info" { // mcp.log has the level first
			name = match[3]
		}
		at, _ := when.Parse(stamp) // a time that cannot be read is unknown
		env := envelope{line: line, at: at, server: strings.Clone(name), transport: "stdio", sender: sender}
		text = text[len(prefix):]
		if message := withoutMetadata(text); reader.IsJSON(message) {
			log.read(env, gjson.Parse(message))
		} else {
			log.readTorn(env, text)
		}
	})
}

func withoutMetadata(text string) string {
	if at := strings.LastIndex(text, " { metadata:"); at >= 0 && !reader.IsJSON(text) {
		return text[:at]
	}
	return text
}

// What can still be read of a message that the log cut short. Its id is at its start or at its end.
var (
	tornID   = regexp.MustCompile(`^\{"jsonrpc":"2\.0","id":("[^"\\]*"|\d+)|"id":("[^"\\]*"|\d+)\}(?: \{ metadata.*)?$`)
	tornTool = regexp.MustCompile(`"params":\{"name":("[^"\\]*")`)
)

// Whole messages that stand in for torn ones. Their mark makes the arguments or the result unknown.
const (
	tornCall   = `{"id":%s,"method":"tools/call","params":{"name":%s,"arguments":"[0 chars truncated]"}}`
	tornResult = `{"id":%s,"result":{"content":[{"text":"[0 chars truncated]"}],"isError":%t}}`
)

var errNoTool = errors.New("the log does not say which tool was called; record with `woulddeny proxy`")

// readTorn keeps a cut call without its arguments, and a cut reply without its result.
func (m *messages) readTorn(env envelope, text string) {
	const kindWithin = 80 // further on, the same words may be part of the content
	start := text[:min(len(text), kindWithin)]
	id := "null"
	if match := tornID.FindStringSubmatch(text); match != nil {
		id = match[1] + match[2]
	}
	switch {
	case env.sender == client && strings.Contains(start, `"tools/call"`):
		tool := tornTool.FindStringSubmatch(text)
		if tool == nil {
			m.out.Reject(env.line, errNoTool)
			return
		}
		m.read(env, gjson.Parse(fmt.Sprintf(tornCall, id, tool[1])))
	case env.sender == server && strings.Contains(start, `"result":`):
		failed := strings.Contains(text, `"isError":true`)
		m.read(env, gjson.Parse(fmt.Sprintf(tornResult, id, failed)))
	}
}
