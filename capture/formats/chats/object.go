package chats

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// An object is one of a document's, with all that can be read of it apart from the conversations so far.
type object struct {
	reader.Object
	// rest is the object without its history. That is most of it, and each search for a key would pass over it again.
	rest gjson.Result
	// history is its list of messages, if it has one, and events is what they say.
	history gjson.Result
	events  []message.Event
}

func objectOf(v gjson.Result) *object { return newObject(reader.ObjectOf(v)) }

func newObject(v reader.Object) *object {
	o := &object{Object: v, rest: v.Result}
	o.history = historyOf(&o.Object)
	if !o.history.Exists() {
		return o
	}
	o.rest = gjson.Parse(strings.Replace(v.Raw, o.history.Raw, "null", 1))
	o.events = message.InList(o.history)
	return o
}

// historyKeys are where a list of messages may be.
var historyKeys = []string{
	"messages", "history", "input", "traj", "conversation", "conversations", "items", "contents", "all_messages",
}

func historyOf(v *reader.Object) gjson.Result {
	for _, key := range historyKeys {
		list := v.Get(key)
		if key == "messages" && strings.HasPrefix(list.Str, "[") && reader.IsJSON(list.Str) {
			list = gjson.Parse(list.Str)
		}
		if list.IsArray() && startsHistory(list.Get("0")) {
			return list
		}
		if key == "input" && list.Type == gjson.String && v.Get("model").Exists() {
			return gjson.Parse(`[{"role":"user","content":` + list.Raw + `}]`)
		}
	}
	return gjson.Result{}
}

func startsHistory(first gjson.Result) bool {
	kind := first.Get("type").Str
	return message.Role(first) != "" || first.Get("call_id").Exists() || first.Get("parts").IsArray() ||
		kind == "reasoning" || strings.HasPrefix(kind, "mcp_")
}
