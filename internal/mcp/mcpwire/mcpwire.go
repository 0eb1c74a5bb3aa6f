// Package mcpwire reads MCP's JSON-RPC messages, in the handshake era and in 2026-07-28.
// It reads with gjson, in place, so that every value keeps the spelling that it had on the wire.
package mcpwire

import (
	"bytes"
	"crypto/sha256"
	"strings"

	"github.com/tidwall/gjson"
)

// Names on the wire.
const (
	CallMethod    = "tools/call"
	ReadMethod    = "resources/read"
	PromptMethod  = "prompts/get"
	Modern        = "2026-07-28"
	VersionKey    = "io.modelcontextprotocol/protocolVersion"
	ClientKey     = "io.modelcontextprotocol/clientInfo"
	ServerKey     = "io.modelcontextprotocol/serverInfo"
	InputRequired = "input_required"
)

// IsFetch reports whether a method brings text to the model, as a tool's result does, but runs no tool.
func IsFetch(method string) bool { return method == ReadMethod || method == PromptMethod }

const traceIDLength = 32

// LineEnd frames stdio, where a message is a line. It says how much of a piece of the stream completes the current
// message, or -1 if the message goes on.
func LineEnd(piece []byte) int {
	if at := bytes.IndexByte(piece, '\n'); at >= 0 {
		return at + 1
	}
	return -1
}

// Hash stands for a credential. It has only letters, so that no detector takes it for a number.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	out := []byte("h-")
	for _, b := range sum[:20] {
		out = append(out, 'a'+b%26)
	}
	return string(out)
}

// Member looks a key up as Python and JavaScript do: exactly, and the last if it repeats.
func Member(object gjson.Result, key string) (value gjson.Result) {
	if object.IsObject() {
		object.ForEach(func(k, v gjson.Result) bool {
			if k.Str == key {
				value = v
			}
			return true
		})
	}
	return value
}

// ID is a message's id in one spelling. A string and a number stay apart.
func ID(id gjson.Result) string {
	switch id.Type {
	case gjson.String:
		return "s" + id.Str
	case gjson.Number:
		return "n" + strings.TrimSuffix(id.Raw, ".0")
	}
	return ""
}

// Implementation is the name and version in a clientInfo or serverInfo.
func Implementation(info gjson.Result) string {
	return strings.TrimSpace(info.Get("name").Str + " " + info.Get("version").Str)
}

// ServerName is what a server calls itself in a result: in the _meta of any since 2026-07-28, and before that in its
// answer to initialize.
func ServerName(result gjson.Result) string {
	info := Member(Member(result, "_meta"), ServerKey)
	if !info.Exists() && Member(result, "protocolVersion").Exists() {
		info = Member(result, "serverInfo")
	}
	return strings.ToValidUTF8(strings.Clone(Member(info, "name").Str), "\ufffd")
}

// TraceID is the trace id in a W3C traceparent.
func TraceID(traceparent string) string {
	parts := strings.Split(traceparent, "-") // version, trace, parent and flags
	if len(parts) >= 4 && len(parts[1]) == traceIDLength && strings.Trim(parts[1], "0") != "" {
		return parts[1]
	}
	return ""
}
