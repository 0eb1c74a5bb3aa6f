package desk

import (
	"strings"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/toolcall"
)

// End adds a result and a status to a call, which it finds by session and id, or else by tool and arguments.
// It gives a reason if the policy in force keeps the result from the model. A desk cannot rewrite a result, so that
// includes one that needs redaction.
func (d *Desk) End(ending toolcall.Call) (whyWithheld string) {
	s := d.sessions.take(ending.Session)
	defer d.sessions.release(s)
	e := s.find(&ending)
	if e == nil || e.state == abandoned {
		d.recordIn(s)(&ending)
		return ""
	}
	if e.state == ended || e.waiting {
		return ""
	}
	e.call.Status, e.call.Result = ending.Status, ending.Result
	d.end(s, e)
	redaction, why := e.decision.Screening()
	if why == "" && redaction != nil {
		why = strings.Join(e.call.Live.OutputReasonCodes, ", ")
	}
	if why == "" {
		return ""
	}
	return decide.Refusal("Result withheld", why, e.call.ID)
}

func (d *Desk) end(s *session, e *entry) {
	e.decision.End(d.recordIn(s))
	e.state = ended
	e.shed()
}
