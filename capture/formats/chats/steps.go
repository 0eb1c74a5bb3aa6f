package chats

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
)

// readSteps takes the result of a run of the Vercel AI SDK, and reports whether o is one.
// Up to version 6 each step repeats the messages of those before it. Since version 7 it has only its own.
func (c *conversations) readSteps(x *exchange, o *object) bool {
	steps := o.Get("steps")
	if !steps.Get("0.response.messages").IsArray() {
		return false
	}
	var all []gjson.Result
	for _, step := range steps.Array() {
		messages := step.Get("response.messages").Array()
		if len(messages) > len(all) && slices.EqualFunc(all, messages[:len(all)], sameText) {
			all = messages
		} else {
			all = append(all, messages...)
		}
	}
	events := o.events
	for _, item := range all {
		events = message.Append(events, item)
	}
	c.readCall = true
	c.applyHistory(events, x.session, x.hasHistory, false)
	return true
}

func sameText(a, b gjson.Result) bool { return a.Raw == b.Raw }
