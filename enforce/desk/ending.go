package desk

import (
	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/toolcall"
)

// End adds a result and a status to a call, which it finds by session and id, or else by tool and arguments.
// It gives a reason if the policy in force keeps the result from the model. For a caller that cannot rewrite a result,
// that includes one that needs redaction.
func (d *Desk) End(ending toolcall.Call) (whyWithheld string) {
	redacted, why := d.EndAndRedact(ending)
	if redacted != "" {
		return decide.Refusal(decide.Withheld, "OUTPUT_REDACTED", ending.ID)
	}
	return why
}

// EndAndRedact is End for a caller that can rewrite a result. It gives the result redacted, or why it is withheld,
// or neither.
func (d *Desk) EndAndRedact(ending toolcall.Call) (redacted toolcall.JSON, whyWithheld string) {
	result := string(ending.Result)
	for _, scanned := range d.scansOf(&ending) {
		redaction, why := scanned.Screening()
		if redaction != nil {
			var err error
			if result, err = decide.RedactJSON(redaction, result); err != nil {
				why = decide.ErrIncomplete.Error()
			}
			redacted = toolcall.JSON(result)
		}
		if why != "" {
			return "", decide.Refusal(decide.Withheld, why, ending.ID)
		}
	}
	return redacted, ""
}

// scansOf records an ending. If its call is not running here, as after a restart, every enforced policy scans it.
func (d *Desk) scansOf(ending *toolcall.Call) (scanned []*decide.Case) {
	s := d.sessions.take(ending.Session)
	defer d.sessions.release(s)
	e := s.find(ending)
	switch {
	case e == nil || e.state == abandoned:
		record := *ending
		d.recordIn(s)(&record)
	case e.state == running && !e.waiting:
		ending.ID = e.call.ID
		e.call.Status, e.call.Result, e.call.DurationMS = ending.Status, ending.Result, ending.DurationMS
		d.end(s, e)
		return []*decide.Case{e.decision}
	}
	for _, enforced := range d.Rollout.Plan().Of(ending.Agent).Enforced() {
		if scanner := d.decider.Scanner(enforced); scanner.Scans() {
			alone := *ending
			alone.Session = ""
			scanned = append(scanned, scanner.Scan(&alone))
		}
	}
	return scanned
}

func (d *Desk) end(s *session, e *entry) {
	e.decision.End(d.recordIn(s))
	e.state = ended
	e.shed()
}
