package proxy

import (
	"time"

	"github.com/woulddeny/woulddeny/internal/rules"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A judge is a policy in one mode, with the state of its sessions. Proxy.mu guards it.
type judge struct{ enforcer *rules.Enforcer }

// judgeFor chooses the policy in force for a call, or nil. The call keeps it until its end.
func (p *Proxy) judgeFor(*toolcall.Call) *judge { return p.deployed }

func (j *judge) before(c *call) {
	decision, took := j.enforcer.Before(&c.Call)
	c.outcome, c.took = decision.Outcome, took
}

// rebook charges a call to the conversation that its result has opened, as a replay will.
func (j *judge) rebook(c *call) {
	if !j.enforcer.Policy().Global {
		j.enforcer.Before(&c.Call)
	}
}

// after scans the result and writes the decision and its receipt into the call.
func (j *judge) after(c *call) {
	start := time.Now()
	c.outcome, _ = j.enforcer.After(&c.Call, c.outcome)
	live := c.outcome.Live(j.enforcer.Mode)
	live.EvaluationTimeMS, live.PolicyDigest = milliseconds(c.took+time.Since(start)), j.enforcer.Policy().Digest
	live.DecisionID, live.ReceiptID = "d-"+c.Call.ID, "r-"+c.Call.ID
	c.Call.Live = live
}
