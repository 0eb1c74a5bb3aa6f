package proxy

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
)

// ambiguity says why the server might read a valid message otherwise than the proxy does, or is empty.
func ambiguity(header http.Header, m message, parts []gjson.Result) string {
	overStdio := header == nil
	switch {
	case len(parts) == 0:
		return ""
	case !jsontext.Value(m.text).IsValid():
		return "a key appears twice, or a string is not valid Unicode"
	case overStdio && strings.Contains(strings.TrimSpace(m.text), "\r"):
		return "it has a carriage return, at which some servers split lines"
	}
	batched := m.head().IsArray()
	for _, part := range parts {
		if why := ambiguityOfPart(header, part, batched); why != "" {
			return why
		}
	}
	return ""
}

func ambiguityOfPart(header http.Header, part gjson.Result, batched bool) string {
	method, params := mcpwire.Member(part, "method").Str, mcpwire.Member(part, "params")
	isCall := method == mcpwire.CallMethod
	tool := mcpwire.Member(params, "name").Str
	switch {
	case !part.IsObject():
		return "it is not a JSON-RPC message"
	case miscased(part, "id", "method", "params"), isCall && miscased(params, "name", "arguments", "_meta"):
		return "a key differs from the protocol's only in letter case"
	case disagrees(header, "Mcp-Method", asString(method)):
		return "the Mcp-Method header and the body disagree"
	case !isCall:
		return ""
	case batched:
		return "tool calls cannot be batched under enforcement"
	case tool == "":
		return "it names no tool"
	case disagrees(header, "Mcp-Name", asString(tool)):
		return "the Mcp-Name header and the body disagree"
	}
	return strayParameter(header, mcpwire.Member(params, "arguments"))
}

func miscased(object gjson.Result, keys ...string) (found bool) {
	object.ForEach(func(key, _ gjson.Result) bool {
		found = slices.ContainsFunc(keys, func(k string) bool { return k != key.Str && strings.EqualFold(k, key.Str) })
		return !found
	})
	return found
}

func asString(text string) gjson.Result { return gjson.Result{Type: gjson.String, Str: text} }

// disagrees reports whether the header of this name has a value that is not among those allowed.
func disagrees(header http.Header, name string, allowed ...gjson.Result) bool {
	return slices.ContainsFunc(header.Values(name), func(value string) bool {
		return !mcpwire.HeaderRepeats(value, allowed)
	})
}

// strayParameter finds an Mcp-Param header that repeats no argument. Only the tool's schema says which
// argument a header stands for, so a header named like an argument must equal that one, and any other must equal some.
func strayParameter(header http.Header, arguments gjson.Result) string {
	for name := range header {
		parameter, ok := strings.CutPrefix(name, "Mcp-Param-")
		if !ok {
			continue
		}
		var allowed, namesake []gjson.Result
		eachLeaf(arguments, "", func(path string, leaf gjson.Result) {
			allowed = append(allowed, leaf)
			if strings.EqualFold(path, parameter) {
				namesake = append(namesake, leaf)
			}
		})
		if namesake != nil {
			allowed = namesake
		}
		if disagrees(header, name, allowed...) {
			return "an Mcp-Param header and the body disagree"
		}
	}
	return ""
}

// longestPath is more than any header's name, and keeps long keys from being copied once for each leaf below them.
const longestPath = 256

// eachLeaf visits every string, number, boolean and null, with its dotted path.
func eachLeaf(value gjson.Result, path string, visit func(path string, leaf gjson.Result)) {
	switch {
	case value.Type == gjson.JSON:
		value.ForEach(func(key, item gjson.Result) bool {
			switch {
			case len(path) > longestPath:
				eachLeaf(item, path, visit)
			case value.IsArray():
				eachLeaf(item, path+"[]", visit)
			case path == "":
				eachLeaf(item, key.Str, visit)
			default:
				eachLeaf(item, path+"."+key.Str, visit)
			}
			return true
		})
	case value.Exists():
		visit(path, value)
	}
}

// refuseUnread stops a message that cannot be decided.
func (p *Proxy) refuseUnread(m message, why string) ruling {
	head := m.head()
	id := unreadID(m)
	text := "woulddeny proxy refuses this message: " + why
	if mcpwire.ID(id) == "" || !gjson.Valid(id.Raw) || isResponse(head) {
		id = gjson.Parse("null")
	}
	p.records.Lose("a message was refused because " + why)
	if answer := toolError(id, text); answer != "" && mcpwire.Member(head, "method").Str == mcpwire.CallMethod {
		return ruling{stopped: true, answer: answer}
	}
	return ruling{stopped: true, answer: rpcError(id, invalidRequest, text)}
}
