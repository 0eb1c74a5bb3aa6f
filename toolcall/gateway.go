package toolcall

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
)

// What a gateway knew of a call. Few records have these fields, so they are kept among the Extra ones.
const (
	ClaimsField = "claims"
	QueryField  = "policy_query"
)

// Query is what a policy engine was asked about a call, and what it answered. Its JSON is as the engine logged it.
type Query struct {
	// Path names the rule that was asked, as OPA does: gate/allow for data.gate.allow. It is empty if not known.
	Path string `json:"path,omitzero"`
	// Input is unknown if it was erased whole, or not kept.
	Input JSON `json:"input,omitzero"`
	// Result is empty if the rule was undefined, or if Erased has /result.
	Result JSON `json:"result,omitzero"`
	// Erased and Masked are JSON pointers, such as /input/password, to what was removed and what was replaced.
	// The engine saw other values there, so a decision that depends on one is not known.
	Erased []string `json:"erased,omitempty"`
	Masked []string `json:"masked,omitempty"`
	// Unsigned points to the texts with a JSON Web Token whose signature woulddeny has replaced.
	// Such a token decodes to the same claims, but whether it verifies is not known.
	Unsigned []string `json:"unsigned,omitempty"`
	// BuiltinCache is what built-ins such as http.send returned, by name and then by the JSON of their arguments.
	BuiltinCache JSON `json:"nd_builtin_cache,omitzero"`
}

// Claims is an object with the principal's claims, such as groups, or empty if they are not known.
func (c *Call) Claims() JSON { return c.extraObject(ClaimsField) }

// Query returns what a policy engine was asked, if the call comes from the engine's log.
func (c *Call) Query() (q Query, found bool) {
	object := c.extraObject(QueryField)
	if object == "" {
		return q, false
	}
	return QueryOf(object), true
}

// QueryOf reads the members of an object that a Query has.
func QueryOf(object JSON) (q Query) {
	gjson.Parse(string(object)).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "path":
			q.Path = value.Str
		case "input":
			q.Input = JSON(value.Raw)
		case "result":
			q.Result = JSON(value.Raw)
		case "erased":
			q.Erased = texts(value)
		case "masked":
			q.Masked = texts(value)
		case "unsigned":
			q.Unsigned = texts(value)
		case "nd_builtin_cache":
			q.BuiltinCache = JSON(value.Raw)
		}
		return true
	})
	return q
}

// NoTool stands in for the tool of a logged query that names none. Kind says what was asked, such as tools/list.
func NoTool(kind string) string { return "(" + kind + ")" }

// LacksTool reports whether the call's Tool is from NoTool. Only a policy that reads the query can decide such a call.
func (c *Call) LacksTool() bool {
	return strings.HasPrefix(c.Tool, "(") && c.extraObject(QueryField) != ""
}

// SetClaims replaces the claims with an object, or removes them if it is empty.
func (c *Call) SetClaims(claims JSON) { c.SetExtra(ClaimsField, claims) }

// SetQuery replaces the query.
func (c *Call) SetQuery(q Query) {
	object, _ := json.Marshal(q, asWritten) // its values are valid JSON
	c.SetExtra(QueryField, JSON(object))
}

// SetExtra replaces one of the Extra fields, or removes it if the value is empty.
func (c *Call) SetExtra(name string, value JSON) {
	c.Extra = without(c.Extra, name)
	if value == "" {
		return
	}
	member := Text(name) + ":" + value
	if others := strings.TrimSpace(string(c.Extra)); len(others) > len("{}") {
		c.Extra = JSON(strings.TrimSuffix(others, "}")) + "," + member + "}"
	} else {
		c.Extra = "{" + member + "}"
	}
}

func (c *Call) extraObject(name string) JSON {
	if !strings.Contains(string(c.Extra), name) {
		return ""
	}
	if value := gjson.Get(string(c.Extra), name); value.IsObject() {
		return JSON(value.Raw)
	}
	return ""
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.Str)
	}
	return all
}
