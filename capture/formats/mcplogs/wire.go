package mcplogs

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
)

// Wire is JSON-RPC messages: bare, behind a prefix, or inside a logger's wrapper.
var Wire = reader.Format{
	Name:      "mcp",
	Title:     "an MCP wire log",
	Recognise: reader.TextWith(`jsonrpc\\?"\s*:`),
	Read:      readWire,
	Remedies: reader.Remedies{
		Arguments: "log whole messages",
		Session:   "log the handshake or send a traceparent, or record with `woulddeny proxy`",
		Time:      "add a timestamp to each line, or record with `woulddeny proxy`",
	},
}

func readWire(in *reader.Input, out *reader.Sink) error {
	log := newMessages(out)
	if head := in.Head(); head.SpansLines() && head.IsJSON() {
		return log.queue.ReadDocuments(in, log.readDocument)
	}
	return log.queue.ReadLines(in, func(line int64, text string) {
		text, found := messageIn(text)
		if !found {
			return
		}
		if document, ok := out.Document(line, text); ok {
			log.readDocument(document)
		}
	})
}

// messageIn drops a prefix such as "-->". It finds nothing in the server's own output, which may lie between messages.
func messageIn(line string) (text string, found bool) {
	at := strings.IndexAny(line, "{[")
	isMessage := strings.HasPrefix(line, `{"`) ||
		strings.Contains(line, "jsonrpc") || strings.Contains(line, `"tools/c`)
	if at < 0 || !isMessage {
		return "", false
	}
	if !reader.IsJSON(line[at:]) { // the bracket may belong to the prefix, as in "[info]"
		at = max(0, strings.IndexByte(line, '{'))
	}
	return line[at:], true
}

func (m *messages) readDocument(d reader.Document) {
	env := envelope{line: d.Line}
	reader.Walk(d.Result, func(v gjson.Result) bool {
		if v.Get("jsonrpc").Exists() || v.Get("method").Str == mcpwire.CallMethod && v.Get("params").Exists() {
			m.read(env, v)
			return true
		}
		env.addWrapper(v)
		return false
	})
}

var (
	fromClient = regexp.MustCompile(`(?i)^(client.{0,5}server|c2s|client|to.?server|from.?client|stdin)$`)
	fromServer = regexp.MustCompile(`(?i)^(server.{0,5}client|s2c|server|to.?client|from.?server|stdout)$`)
)

func (e *envelope) addWrapper(v gjson.Result) {
	e.server = cmp.Or(reader.First(v, "server", "server_name", "serverName").Str, e.server)
	e.transport = cmp.Or(v.Get("transport").Str, e.transport)
	e.session = cmp.Or(reader.Session(v), e.session)
	if e.at.IsZero() {
		e.at = reader.Time(reader.First(v, "timestamp", "time", "ts"))
	}
	switch direction := reader.First(v, "direction", "dir", "from").Str; {
	case fromClient.MatchString(direction):
		e.sender = client
	case fromServer.MatchString(direction):
		e.sender = server
	}
}
