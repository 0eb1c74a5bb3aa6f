package described

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// readCall queues a call, or completes the one that the log has told of before.
func (r *reading) readCall(c *call, object gjson.Result, here scope) {
	if here.session == "" {
		here.session = r.unnamedSession(object)
		r.queue.Requests.Hear(here.session, "", r.queue.Requests.Take(""))
	}
	arguments := c.arguments.in(object)
	if c.argumentsBy != nil {
		arguments = c.argumentsBy(object)
	}
	tool := cmp.Or(c.named, c.tool.text(object))
	found := &toolcall.Call{
		ID:        c.id.text(object),
		Time:      here.time,
		Session:   here.session,
		Agent:     here.agent,
		Cwd:       here.cwd,
		Server:    cmp.Or(c.server.text(object), reader.MCPServer(tool)),
		Tool:      tool,
		Arguments: reader.Arguments(here.attach(arguments)),
		Status:    statusOf(c.statuses, object),
	}
	if c.finish != nil {
		c.finish(object, found)
	}
	key := r.key(found.Session, found.ID, c.view, "call")
	if found.ID != "" && r.wasSeen(key) && (r.restates || c.view != "") {
		earlier := r.queue.Find(key)
		if earlier == nil {
			return // it has left the queue
		}
		if c.view != "" || c.echo || isRestated(earlier, found) {
			earlier.AskedBy(here.turn)
			r.complete(earlier, found, c.echo)
			return
		}
	}
	r.add(key, found)
	r.latest.AskedBy(here.turn)
	if (found.ID == "" || c.byOrder) && !r.manySessions {
		r.wait(r.latest)
	}
	r.takeEarly(r.latest)
}

// isRestated tells a call that is written again from another one that reuses its id.
func isRestated(earlier *reader.Entry, found *toolcall.Call) bool {
	if earlier.Tool != found.Tool {
		return false
	}
	return !earlier.Answered || found.Arguments == reader.Unknown || earlier.Arguments == found.Arguments
}

func (r *reading) add(key string, found *toolcall.Call) {
	if r.latest != nil && r.latest.Session != found.Session {
		r.waiting = nil
	}
	r.latest = r.queue.Add(r.line, key, found)
	r.seen[xxh3.HashString(key)] = struct{}{}
}

func (r *reading) complete(earlier *reader.Entry, found *toolcall.Call, echo bool) {
	if echo {
		earlier.Arguments = cmp.Or(earlier.Arguments, found.Arguments)
	} else {
		earlier.Tool = cmp.Or(found.Tool, earlier.Tool)
		earlier.Arguments = cmp.Or(found.Arguments, earlier.Arguments)
	}
	if earlier.Time.IsZero() {
		earlier.Time = found.Time
	}
	earlier.Server = cmp.Or(earlier.Server, found.Server)
	setStatus(earlier, found.Status)
	r.queue.Keep(earlier)
}

// setStatus lets a refusal stand, since producers go on to report a refused call as failed or done.
func setStatus(entry *reader.Entry, status string) {
	if status != "" && entry.Status != toolcall.StatusBlocked {
		entry.Status = status
	}
}

// readResult gives a call its outcome.
func (r *reading) readResult(res *result, object gjson.Result, here scope) {
	entry, known := r.answered(res, object, cmp.Or(here.session, r.unnamed))
	if !known && !res.optional {
		r.reject("it is the result of a call that the file lacks; give the whole log, from its start")
	}
	if res.early && (entry == nil || entry.Answered) {
		r.keepEarly(earlyResult{result: res, object: object, scope: here})
		return
	}
	if entry == nil || res.echo && entry.Answered {
		return
	}
	value := here.attach(res.value.in(object))
	isCut := res.cut != nil && res.cut(object) || containsAny(value.Raw, r.cutMarks)
	if !isCut {
		entry.Result = cmp.Or(reader.Result(value), entry.Result)
	}
	end := here.time
	if res.end != "" {
		end = reader.Time(res.end.in(object))
	}
	if end.After(entry.Time) {
		entry.DurationMS = reader.MillisBetween(entry.Time, end)
	}
	setStatus(entry, cmp.Or(statusOf(res.statuses, object), toolcall.StatusOK))
	entry.Answered = true
	r.queue.Keep(entry)
}

// answered finds the call that a result belongs to. A call may be known and yet have left the queue.
func (r *reading) answered(res *result, object gjson.Result, session string) (entry *reader.Entry, known bool) {
	if id := res.id.text(object); id != "" {
		key := r.key(session, id, res.view, "result")
		return r.queue.Find(key), r.wasSeen(key)
	}
	switch {
	case res.latest && r.latest != nil && !r.latest.Answered:
		entry, r.waiting = r.latest, nil
	case !res.latest:
		entry = r.takeWaiting(res, object)
	}
	if entry == nil {
		return nil, false
	}
	// An entry that has left the queue must not be counted into its size again.
	if entry.HasLeft() {
		return nil, true
	}
	return entry, true
}

// key is what the queue knows a call by. Calls without an id are numbered.
func (r *reading) key(session, id, view, role string) string {
	if id == "" {
		return "#" + strconv.Itoa(len(r.seen))
	}
	key := session + "\x00" + id
	if view == "" {
		return key
	}
	if session != r.turnsSession {
		r.turns, r.turnsSession = map[string]int{}, session
	}
	counter := view + "\x00" + role + "\x00" + id
	r.turns[counter]++
	return key + "\x00" + strconv.Itoa(r.turns[counter])
}

func (r *reading) wasSeen(key string) bool {
	_, seen := r.seen[xxh3.HashString(key)]
	return seen
}

var attachmentReference = regexp.MustCompile(`"attachment://\w+"`)

// attach puts attachments in place of the references to them. If one is missing, the value is unknown.
func (s scope) attach(value gjson.Result) gjson.Result {
	const opening = `"attachment://`
	if s.attachments == nil || !strings.Contains(value.Raw, opening) {
		return value
	}
	whole, size := true, len(value.Raw)
	raw := attachmentReference.ReplaceAllStringFunc(value.Raw, func(reference string) string {
		text, found := s.attachments[reference[len(opening):len(reference)-1]]
		size += len(text.Raw)
		whole = whole && found && size <= toolcall.MaxSize
		if !whole {
			return ""
		}
		return text.Raw
	})
	if !whole || !gjson.Valid(raw) {
		return gjson.Result{}
	}
	return gjson.Parse(raw)
}
