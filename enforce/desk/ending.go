package desk

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// An Ending tells how a call ended.
type Ending struct {
	// Call has the result and the status. It is found by session and id, or else by tool and arguments.
	Call toolcall.Call
	// Late says that the model has seen the result already.
	Late bool
	// IfKnown passes over a call that nobody asked about. Otherwise that is recorded as a new one.
	IfKnown bool
}

// EndAndRedact is Conclude for a caller that has just got the result.
func (d *Desk) EndAndRedact(ending toolcall.Call) (redacted toolcall.JSON, whyWithheld string) {
	return d.Conclude(context.Background(), Ending{Call: ending})
}

// Conclude adds a result and a status to a call. Where results are scanned, it gives the result redacted, or why it is
// withheld, or neither.
func (d *Desk) Conclude(ctx context.Context, ending Ending) (redacted toolcall.JSON, whyWithheld string) {
	id, decision := d.recordEnd(ctx, ending)
	if ending.Late || ending.Call.Result == "" {
		return "", ""
	}
	scanned := []*decide.Case{decision}
	if decision == nil {
		scanned = d.scanAlone(ending.Call)
	}
	result := string(ending.Call.Result)
	for _, c := range scanned {
		redaction, why := c.Screening()
		if redaction != nil {
			var err error
			if result, err = redaction.JSON(result); err != nil {
				why = engine.ErrIncomplete.Error()
			}
			redacted = toolcall.JSON(result)
		}
		if why != "" {
			return "", decide.Refusal(decide.Withheld, why, id)
		}
	}
	return redacted, ""
}

// UnreadableResult counts an ending that cannot be recorded as lost. Where results are scanned, it says why this one
// is withheld.
func (d *Desk) UnreadableResult(agent string, why error) (whyWithheld string) {
	d.records.Lose("a result cannot be read: " + why.Error())
	for _, enforced := range d.Rollout.Plan().Of(agent).Enforced() {
		if d.decider.Scanner(enforced).Scans() {
			return decide.Withheld + " by policy: UNREADABLE (" + why.Error() + ")"
		}
	}
	return ""
}

// scanAlone has every enforced policy scan the result of a call that is not running here, as after a restart.
func (d *Desk) scanAlone(ending toolcall.Call) (scanned []*decide.Case) {
	ending.Session = ""
	for _, enforced := range d.Rollout.Plan().Of(ending.Agent).Enforced() {
		if scanner := d.decider.Scanner(enforced); scanner.Scans() {
			scanned = append(scanned, scanner.Scan(new(ending)))
		}
	}
	return scanned
}

// recordEnd gives the call's id, and its decision if it was running here.
func (d *Desk) recordEnd(ctx context.Context, ending Ending) (id string, decision *decide.Case) {
	told := &ending.Call
	s := d.sessions.take(told.Session)
	defer d.sessions.release(s)
	e := s.find(told)
	if e == nil {
		e = d.findStored(ctx, s, ending)
	}
	if e == nil || e.state == ended || e.waiting {
		return told.ID, nil
	}
	if ending.Late && e.state == running && e.decision.Scans() {
		e.abandon() // or the record would say that the result was screened
	}
	e.take(told)
	if e.state == running {
		d.end(s, e)
		return e.call.ID, e.decision
	}
	d.recordUndecided(s, e)
	e.state = ended
	return e.call.ID, nil
}

// findStored makes an entry for a call that began before this process knew its session. It is nil for a call that needs
// no further record.
func (d *Desk) findStored(ctx context.Context, s *session, ending Ending) *entry {
	call := ending.Call
	var earlier []toolcall.Call
	var err error
	if s.name != "" {
		earlier, err = d.stored(ctx, s, ending.Late || d.Enforcing(call.Agent))
	}
	content := contentOf(&call)
	for _, c := range slices.Backward(earlier) {
		open := (c.Status == "" || c.Status == toolcall.StatusCancelled) && c.Result == ""
		alike := c.Tool == call.Tool && (c.Arguments == "" || contentOf(&c) == content)
		if c.ID == call.ID || call.ID == "" && alike && open {
			e := s.remember(c)
			e.state = abandoned
			e.shed()
			if ending.IfKnown && !open {
				e.state = ended
			}
			return e
		}
	}
	if ending.IfKnown {
		return nil
	}
	if err == nil || call.ID == "" { // without a time, the record joins a stored one with its id, however old
		call.Time = cmp.Or(call.Time, time.Now().UTC())
	}
	e := s.add(call)
	e.state = abandoned
	return e
}

// take notes how the call ended. One that was put to a person, and then ran, had their approval.
func (e *entry) take(told *toolcall.Call) {
	e.call.Status, e.call.Result, e.call.DurationMS = told.Status, told.Result, told.DurationMS
	approval := toolcall.CodingOf(told.Extra).Approval
	if e.prompted && (told.Status == toolcall.StatusOK || told.Status == toolcall.StatusToolError) {
		approval = toolcall.Approved
	}
	if approval != "" {
		e.call.SetExtra("approval", toolcall.Text(approval))
	}
}

func (d *Desk) end(s *session, e *entry) {
	s.noteTold(&e.call)
	if e.recalled {
		s.noteMissed()
	}
	e.decision.End(d.recordIn(s, e))
	e.state = ended
	e.shed()
}

// recordUndecided records what no policy is told of now.
func (d *Desk) recordUndecided(s *session, e *entry) {
	record := e.call
	record.Live = nil
	d.recordIn(s, e)(&record)
	s.noteMissed()
	e.shed()
}
