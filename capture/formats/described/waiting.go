package described

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// mostWaiting bounds the calls that a result without an id is compared with. No model asks for as many at once.
const mostWaiting = 1000

// wait notes a call whose result may not name it.
func (r *reading) wait(call *reader.Entry) {
	if len(r.waiting) == mostWaiting {
		r.waiting = r.waiting[1:]
	}
	r.waiting = append(r.waiting, call)
}

// giveUp forgets an agent's calls that got no result before it went on, or they would take those of later ones.
func (r *reading) giveUp(agent string) {
	r.waiting = slices.DeleteFunc(r.waiting, func(call *reader.Entry) bool { return call.Agent == agent })
}

// takeWaiting finds the call of a result without an id: the oldest of its tool, and if possible of its subject.
func (r *reading) takeWaiting(res *result, object gjson.Result) *reader.Entry {
	tool, subject := cmp.Or(res.named, res.tool.text(object)), res.subject.text(object)
	fits := func(call *reader.Entry) bool { return !call.Answered && (tool == "" || call.Tool == tool) }
	at := slices.IndexFunc(r.waiting, func(call *reader.Entry) bool {
		return subject != "" && fits(call) && hasArgument(call, subject)
	})
	if at < 0 {
		at = slices.IndexFunc(r.waiting, fits)
	}
	if at < 0 {
		return nil
	}
	call := r.waiting[at]
	r.waiting = slices.Delete(r.waiting, at, at+1)
	return call
}

func hasArgument(call *reader.Entry, text string) bool {
	values := gjson.Get(string(call.Arguments), "@values").Array()
	return slices.ContainsFunc(values, func(value gjson.Result) bool { return value.Str == text })
}

// An earlyResult waits for its call.
type earlyResult struct {
	result *result
	object gjson.Result
	scope  scope
}

func (r *reading) keepEarly(early earlyResult) {
	const mostEarly = 64 // most are no results at all
	if len(r.early) == mostEarly {
		clear(r.early)
	}
	r.early[early.result.id.text(early.object)] = early
}

// takeEarly gives a new call the result that was written before it, unless that is older than the call.
func (r *reading) takeEarly(call *reader.Entry) {
	early, found := r.early[call.ID]
	delete(r.early, call.ID)
	if found && !early.scope.time.Before(call.Time) {
		r.readResult(early.result, early.object, early.scope)
	}
}
