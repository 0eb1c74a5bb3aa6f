package desk

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// longestRequest bounds what a session keeps of a person's words, so that the next call's record can hold them.
const longestRequest = 1 << 20

// Note records a call that was made without an answer from here, at the time that it gives.
func (d *Desk) Note(call toolcall.Call) {
	call, err := valid(call)
	if err != nil {
		d.Lose(1, "a call cannot be read: "+err.Error())
		return
	}
	s := d.sessions.take(call.Session)
	defer d.sessions.release(s)
	if call.ID != "" && s.find(&call) != nil {
		return // it was answered, but too late
	}
	e := s.add(call)
	e.state, e.mayEnd = abandoned, true
	d.recordUndecided(s, e)
}

// Request keeps what a person wrote for the session's next call.
func (d *Desk) Request(session, text string) {
	s := d.sessions.take(session)
	defer d.sessions.release(s)
	if s.request == text { // sent again
		return
	}
	if s.request != "" {
		text = s.request + "\n" + text
	}
	s.request = strings.Clone(strings.ToValidUTF8(text[:min(len(text), longestRequest)], "\uFFFD"))
}

// Prompted notes that a call is put to the agent's user. Without a tool, it is the session's one open call.
func (d *Desk) Prompted(call toolcall.Call) {
	s := d.sessions.take(call.Session)
	defer d.sessions.release(s)
	open := slices.DeleteFunc(slices.Clone(s.entries), func(e *entry) bool { return e.state == ended || e.overdue })
	if call.Tool != "" {
		found := s.find(&call)
		if found == nil { // Codex adds its reason for asking to the arguments
			open = slices.DeleteFunc(open, func(e *entry) bool { return e.call.Tool != call.Tool })
		} else {
			open = []*entry{found}
		}
	}
	if len(open) == 1 {
		open[0].prompted = true
	}
}

// EndTurn cancels the session's open calls. One that was put to a person, and never ran, was refused.
// A later ending still corrects that.
func (d *Desk) EndTurn(session string) {
	s := d.sessions.take(session)
	defer d.sessions.release(s)
	for _, e := range s.entries {
		if e.state == ended || e.overdue || e.waiting {
			continue
		}
		e.overdue = true
		e.call.Status = toolcall.StatusCancelled
		if e.prompted {
			e.call.Status = toolcall.StatusBlocked
			e.call.SetExtra("approval", toolcall.Text(toolcall.Refused))
		}
		if e.state == running {
			d.end(s, e)
		} else {
			d.recordUndecided(s, e)
		}
		e.state = abandoned
	}
}
