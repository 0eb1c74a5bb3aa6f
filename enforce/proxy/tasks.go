package proxy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A server may answer a call with a task, whose outcome comes later and can be fetched any number of times.
// In 2025-11-25 it is the answer to tasks/result. In 2026-07-28 it is part of the task, in the answer to tasks/get
// or in a notification.

// taskNotification starts the method of a task's notifications in both eras.
const taskNotification = "notifications/tasks"

// Keys in a result's _meta, in 2025-11-25.
const (
	relatedTaskKey = "io.modelcontextprotocol/related-task"
	immediateKey   = "io.modelcontextprotocol/model-immediate-response"
)

// A task is remembered until nobody has spoken of it for abandonAfter.
type task struct {
	// call is nil once it has ended. callID and scanner are kept for the results that are fetched after that.
	call    *call
	callID  string
	scanner decide.Scanner
	// questions counts the requests about it that await an answer.
	questions int
	used      time.Time
}

// A question is a request about a task, which is nil if the proxy did not see it begin.
type question struct {
	method string
	task   *task
}

func taskKey(l *link, id string) string { return l.session + "\x00" + id }

// taskOf is nil for a task that the proxy does not know.
func (p *Proxy) taskOf(l *link, id gjson.Result) *task {
	t := p.tasks[taskKey(l, id.String())]
	if t != nil {
		t.used = time.Now()
	}
	return t
}

// createdTask is the id of the task that a call's result announces, if it does.
func createdTask(result gjson.Result) gjson.Result {
	if mcpwire.Member(result, "resultType").Str == "task" {
		return mcpwire.Member(result, "taskId")
	}
	return mcpwire.Member(mcpwire.Member(result, "task"), "taskId")
}

// awaitTask keeps a call open until its task has an outcome.
func (p *Proxy) awaitTask(c *call, id string) {
	key := taskKey(c.link, id)
	if earlier := p.tasks[key]; earlier != nil && earlier.call != nil {
		p.abandonCall(earlier.call)
	}
	p.release(c)
	c.Call.Status, c.Call.Result = "", ""
	c.task = &task{call: c, callID: c.Call.ID, scanner: c.decision.Scanner(), used: time.Now()}
	p.tasks[key] = c.task
}

func (p *Proxy) sweepTasks(now time.Time) {
	for key, t := range p.tasks {
		if t.questions > 0 || now.Sub(t.used) <= abandonAfter {
			continue
		}
		if t.call != nil {
			p.abandonCall(t.call)
		}
		delete(p.tasks, key)
	}
}

// ask notes a request about a task.
func (p *Proxy) ask(l *link, id, method string, params gjson.Result) {
	q := question{method: method, task: p.taskOf(l, mcpwire.Member(params, "taskId"))}
	if q.task != nil {
		q.task.questions++
	}
	l.questions[id] = q
	p.inFlight++
}

// dropQuestion undoes ask, and gives the zero question if none has this id.
func (p *Proxy) dropQuestion(l *link, id string) question {
	q, asked := l.questions[id]
	if !asked {
		return q
	}
	delete(l.questions, id)
	p.inFlight--
	if q.task != nil {
		q.task.questions--
		q.task.used = time.Now()
	}
	return q
}

// questionAnswered finds and drops the question that a response belongs to.
func (p *Proxy) questionAnswered(l *link, id string) question {
	if l.single {
		for only := range l.questions {
			id = only
		}
	}
	return p.dropQuestion(l, id)
}

// onOtherResponse takes a response that ends no call, and gives it as the client gets it. Whatever has the form of
// a tool's result is scanned, even if nothing is known to have asked for it.
func (p *Proxy) onOtherResponse(l *link, q question, response gjson.Result) gjson.Result {
	result := mcpwire.Member(response, "result")
	meta := mcpwire.Member(result, "_meta")
	isToolResult := mcpwire.Member(result, "structuredContent").Exists() ||
		slices.ContainsFunc([]string{"content", "contents", "messages"}, func(key string) bool {
			return len(mcpwire.Member(result, key).Array()) > 0
		})
	mayAnswerCall := l.resumes && mcpwire.Member(response, "error").Exists()
	if q.method == "tasks/result" || isToolResult || mayAnswerCall {
		related := mcpwire.Member(mcpwire.Member(meta, relatedTaskKey), "taskId")
		return p.onOutcome(cmp.Or(q.task, p.taskOf(l, related)), response, withholdResponse)
	}
	if !result.IsObject() {
		return response
	}
	if q.method == "tasks/cancel" && q.task != nil && q.task.call != nil {
		q.task.call.Call.Status = toolcall.StatusCancelled // unless the task completes all the same
	}
	if inner := mcpwire.Member(result, "task"); inner.IsObject() {
		t := p.taskOf(l, mcpwire.Member(inner, "taskId"))
		result = withMember(result, "task", p.onTask(l, t, inner).Raw)
		if meta.IsObject() {
			result = withMember(result, "_meta", p.screenNote(t, meta, immediateKey).Raw)
		}
	}
	if q.method == "tasks/list" {
		result = p.onTaskList(l, result)
	} else if q.method != "" || mcpwire.Member(result, "taskId").Exists() {
		result = p.onTask(l, q.task, result)
	}
	return withMember(response, "result", result.Raw)
}

func (p *Proxy) onTaskList(l *link, result gjson.Result) gjson.Result {
	var listed []string
	changed := false
	for _, state := range mcpwire.Member(result, "tasks").Array() {
		screened := p.onTask(l, nil, state)
		listed = append(listed, screened.Raw)
		changed = changed || screened.Raw != state.Raw
	}
	if !changed {
		return result
	}
	return withMember(result, "tasks", "["+strings.Join(listed, ",")+"]")
}

// onTask takes the state of a task, and gives it as the client gets it. t is the task, if the caller knows it.
func (p *Proxy) onTask(l *link, t *task, state gjson.Result) gjson.Result {
	t = cmp.Or(t, p.taskOf(l, mcpwire.Member(state, "taskId")))
	status := mcpwire.Member(state, "status").Str
	switch {
	case mcpwire.Member(state, "result").IsObject() || mcpwire.Member(state, "error").IsObject():
		state = p.onOutcome(t, state, withholdInTask)
	case t == nil || t.call == nil:
	case status == "cancelled":
		p.end(t.call, toolcall.StatusCancelled)
	case status == "failed":
		t.call.Call.Status = toolcall.StatusToolError // tasks/result may still tell more
	}
	return p.screenNote(t, state, "statusMessage")
}

// onOutcome takes a response or a task that holds a result or an error. The first one ends the task's call.
func (p *Proxy) onOutcome(t *task, holder gjson.Result, withhold func(gjson.Result, string) gjson.Result) gjson.Result {
	var scanned []*call
	if t != nil && t.call != nil {
		c := t.call
		p.finish(c, holder)
		p.end(c, c.Call.Status)
		t.scanner = c.decision.Scanner() // a suspended policy may have taken over
		scanned = []*call{c}
	} else {
		scanned = p.rescan(t, holder)
	}
	for _, c := range scanned {
		redacted, why := c.screened(holder)
		if why != "" {
			return withhold(holder, c.refusalText(decide.Withheld, why))
		}
		holder = gjson.Parse(cmp.Or(redacted, holder.Raw))
	}
	return holder
}

// rescan scans a result that no record will hold, and gives a stand-in for its call under each policy that applies.
// If the task is not known, those are all that are enforced.
func (p *Proxy) rescan(t *task, holder gjson.Result) (standIns []*call) {
	if t == nil {
		for _, enforced := range p.enforcedPolicies() {
			unknown := &task{callID: decide.NewID(), scanner: p.decider.Scanner(enforced)}
			standIns = append(standIns, p.rescan(unknown, holder)...)
		}
		return standIns
	}
	if !t.scanner.Scans() {
		return nil
	}
	c := &call{Request: p.Handles.ReadRequest(gjson.Result{})}
	c.Finish(holder)
	c.Call.ID, c.Call.Session = t.callID, ""
	c.decision = t.scanner.Scan(&c.Call)
	return []*call{c}
}

func (p *Proxy) enforcedPolicies() []*policy.Policy {
	switch {
	case p.Rollout != nil:
		return p.Rollout.Plan().Of(p.Agent).Enforced()
	case p.Mode == toolcall.Enforce:
		return []*policy.Policy{p.Policy}
	}
	return nil
}

// screenNote scans a text that a server adds to a task, since it may quote the result.
func (p *Proxy) screenNote(t *task, object gjson.Result, key string) gjson.Result {
	note := mcpwire.Member(object, key)
	if note.Type != gjson.String {
		return object
	}
	holder := gjson.Parse(`{"error":{"message":` + note.Raw + "}}")
	for _, c := range p.rescan(t, holder) {
		redacted, why := c.screened(holder)
		if why != "" {
			return withMember(object, key, string(toolcall.Text(c.refusalText(decide.Withheld, why))))
		}
		holder = gjson.Parse(cmp.Or(redacted, holder.Raw))
	}
	return withMember(object, key, holder.Get("error.message").Raw)
}

// withholdResponse keeps the mark by which a client of 2025-11-25 tells whose result it is.
func withholdResponse(response gjson.Result, text string) gjson.Result {
	result := toolErrorResult(text)
	related := mcpwire.Member(mcpwire.Member(mcpwire.Member(response, "result"), "_meta"), relatedTaskKey)
	if related.Exists() {
		result = fmt.Sprintf(`{"_meta":{%q:%s},%s`, relatedTaskKey, related.Raw, result[1:])
	}
	id := cmp.Or(mcpwire.Member(response, "id").Raw, "null")
	return gjson.Parse(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result))
}

// withholdInTask keeps the task's id and status, so that the client stops asking.
func withholdInTask(state gjson.Result, text string) gjson.Result {
	if mcpwire.Member(state, "result").IsObject() {
		state = withMember(state, "result", toolErrorResult(text))
	}
	if mcpwire.Member(state, "error").IsObject() {
		state = withMember(state, "error", fmt.Sprintf(`{"code":%d,"message":%s}`, serverError, toolcall.Text(text)))
	}
	return state
}
