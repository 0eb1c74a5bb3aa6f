// Package rollout moves a policy through observe, monitor, canary and enforce, and back.
// Each rollout's state is one value in NATS KV, which every proxy follows.
package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/thresholds"
)

// The stages, in order, the one that a rollback leads to, and that of a team which has rejoined the default rollout.
const (
	Observe    = "observe"
	Monitor    = "monitor"
	Canary     = "canary"
	Enforce    = "enforce"
	RolledBack = "rolled-back"
	Ended      = "ended"
)

// Stages are those that promotions lead through.
var Stages = []string{Observe, Monitor, Canary, Enforce}

// Terms are fixed when a rollout starts.
type Terms struct {
	Policy *Policy `json:"policy,omitempty"`
	// Approved stays enforced wherever Policy is not, and is what a rollback returns to.
	Approved *Policy `json:"approved,omitempty"`
	// Limits are the rollback thresholds.
	Limits      *thresholds.Thresholds `json:"rollback_thresholds,omitempty"`
	CanaryTools []string               `json:"canary_tools,omitempty"`
	CanaryShare float64                `json:"canary_share,omitempty"`
	HighRisk    []string               `json:"high_risk,omitempty"`
	HoldTimeout time.Duration          `json:"hold_timeout_ns,omitempty"`
	// PromoteLimits has, by stage, the thresholds that a promotion to it asks for in place of the stage's preset.
	PromoteLimits map[string]*thresholds.Thresholds `json:"promote_thresholds,omitempty"`
	// SilenceRollsBack makes a lack of evidence a breach, not only a bar to promotion.
	SilenceRollsBack bool `json:"silence_rolls_back,omitempty"`
}

// State is where a rollout stands. Its Stage is empty before the first one.
type State struct {
	// Name is the team's, or empty for the default rollout. Scope has the rollout's agents.
	Name string `json:"name,omitempty"`
	run.Scope
	Terms
	Stage  string    `json:"stage"`
	Since  time.Time `json:"since,omitzero"`
	Frozen []string  `json:"frozen,omitempty"`
	// CostCeiling is the cost above which a session was unusual before anything was enforced.
	CostCeiling   float64 `json:"cost_ceiling_usd,omitempty"`
	RolledBackFor string  `json:"rolled_back_for,omitempty"`
	// Culprit is the tool and rule behind an automatic rollback.
	Culprit report.Culprit `json:"culprit,omitzero"`
	// Earlier has the rollbacks of the rollouts before this one.
	Earlier []run.Rollback `json:"earlier_rollbacks,omitempty"`
	// Adopted has those of the teams' rollouts that have ended. Each keeps its own agents.
	Adopted []run.Rollback `json:"adopted_rollbacks,omitempty"`
	// HoldsDenied is set after a rollback that nobody has confirmed and that unreviewed denials may have set off.
	// The calls that Policy would deny then wait for a person.
	HoldsDenied bool `json:"holds_denied,omitempty"`
	// Last is the transition that led here.
	Last Event `json:"last"`
}

// Event is one entry of the history.
type Event struct {
	At       time.Time `json:"at"`
	Who      string    `json:"who"`
	What     string    `json:"what"`
	Why      string    `json:"why,omitempty"`
	Evidence string    `json:"evidence,omitempty"`
	// Caveat says what the evidence does not show.
	Caveat string `json:"caveat,omitempty"`
	// Rollout is the Name of the rollout that the event belongs to.
	Rollout string `json:"rollout,omitempty"`
	// Agent is set if the event freezes or unfreezes one, which is shown with every rollout.
	Agent string `json:"agent,omitempty"`
	// Ends is set if the event ends a team's rollout, which is shown with the default one.
	Ends bool `json:"ends,omitempty"`
	// Verified says that Who is serve itself, or was vouched for by a sign-in. Otherwise it is a name that was typed.
	Verified bool `json:"verified,omitempty"`
	// Held is the call, if the event is a decision on one.
	Held *Held `json:"held,omitempty"`
}

// Author is who asks for a change, and why.
type Author struct {
	Who, Why string
	Verified bool
}

func (a Author) event() Event {
	return Event{At: time.Now().UTC(), Who: a.Who, Why: a.Why, Verified: a.Verified}
}

// Name is Who, marked if nothing vouches for it.
func (e Event) Name() string {
	if e.Verified {
		return e.Who
	}
	return e.Who + " (unverified)"
}

// Grounds is the evidence with its caveat.
func (e Event) Grounds() string {
	if e.Caveat == "" {
		return e.Evidence
	}
	return e.Evidence + ". " + e.Caveat
}

// Version changes with everything that bears on what a promotion or a rollback would do.
func (s *State) Version() string { return fmt.Sprint(s.Since.UnixNano(), s.HoldsDenied) }

// ErrChanged refuses a step that was asked for on an earlier state.
var ErrChanged = errors.New("the rollout has changed since the page showed it, so nothing was done; look again")

// Next is the stage that a promotion leads to, or empty.
func (s *State) Next() string {
	if !s.promotable() {
		return ""
	}
	return Stages[slices.Index(Stages, s.Stage)+1]
}

// Enforcing reports whether the new policy denies real calls.
func (s *State) Enforcing() bool { return s.Stage == Canary || s.Stage == Enforce }

// underWay reports whether the rollout has started and not ended.
func (s *State) underWay() bool { return s.Policy != nil && s.Stage != Ended }

// promotable reports whether a next stage follows this one.
func (s *State) promotable() bool { return s.Stage != Enforce && slices.Contains(Stages, s.Stage) }

// Start begins a rollout. Unless the terms name an approved policy, it is the last one fully enforced.
func (s *State) Start(terms Terms) error {
	named := terms
	switch s.Stage {
	case Canary:
		return errors.New("a canary is under way; promote it or roll it back first")
	case Enforce:
		terms.Approved = cmp.Or(terms.Approved, s.Policy)
	default:
		terms.Approved = cmp.Or(terms.Approved, s.Approved)
	}
	if terms.Approved == nil && len(terms.HighRisk) == 0 {
		return errors.New("a rollback would have nothing to return to; " +
			"name --high-risk tools to hold, or the policy that runs today with --approved")
	}
	s.lift(named)
	s.Terms = terms
	s.CostCeiling = 0
	s.RolledBackFor, s.Culprit = "", report.Culprit{}
	s.enter(Observe)
	if s.HoldsDenied {
		s.HoldsDenied = false
		s.Last.What += "; the calls that the rolled-back policy would deny are no longer held"
	}
	return nil
}

// Promote moves to the next stage. The caller has checked the evidence.
func (s *State) Promote() error {
	if !s.promotable() {
		return fmt.Errorf("nothing to promote: the stage is %s; begin with `woulddeny rollout start`",
			cmp.Or(s.Stage, "not set"))
	}
	s.enter(s.Next())
	return nil
}

// RollBack returns to the approved policy, and holds the high-risk tools.
// After a rollback that waits to be confirmed, it confirms that one.
func (s *State) RollBack() error {
	if s.HoldsDenied {
		return s.Confirm()
	}
	if !slices.Contains(Stages, s.Stage) {
		return errors.New("no rollout is under way")
	}
	s.enter(RolledBack)
	s.RolledBackFor = cmp.Or(s.Last.Why, "no reason given") + " (" + s.Last.Who + ")"
	return nil
}

// Confirm accepts a rollback, which lets the calls run that only the rolled-back policy would deny.
func (s *State) Confirm() error {
	if !s.HoldsDenied {
		return errors.New("no rollback is waiting to be confirmed")
	}
	s.HoldsDenied = false
	s.Last.What = s.Title() + ": rollback confirmed; the calls that it would deny are no longer held"
	return nil
}

// Notice tells people of the rollback, and of what it leaves for them to do.
func (s *State) Notice() string {
	text := "woulddeny rolled back " + s.Title() + ": " + s.RolledBackFor
	if s.HoldsDenied {
		text += ". " + s.holdingNotice()
	}
	return text
}

func (s *State) holdingNotice() string {
	return "Its denials have not been reviewed, so the calls that " + s.Policy.Name + " would deny are held " +
		"for a person until someone runs `" + s.Command("confirm") + "`."
}

func (s *State) enter(stage string) {
	s.Last.What = fmt.Sprintf("%s: %s → %s", s.Title(), cmp.Or(s.Stage, "none"), stage)
	s.Stage, s.Since = stage, s.Last.At
}

// Freeze stops every call of an agent, whatever the stage.
func (s *State) Freeze(agent string) error {
	if strings.TrimSpace(agent) == "" {
		return errors.New("name the agent to freeze")
	}
	if slices.Contains(s.Frozen, agent) {
		return fmt.Errorf("%s is already frozen", agent)
	}
	s.Frozen = append(s.Frozen, agent)
	s.Last.What, s.Last.Agent = "freeze "+agent, agent
	return nil
}

// Unfreeze lets a frozen agent work again.
func (s *State) Unfreeze(agent string) error {
	at := slices.Index(s.Frozen, agent)
	if at < 0 {
		return fmt.Errorf("%s is not frozen", agent)
	}
	s.Frozen = slices.Delete(s.Frozen, at, at+1)
	s.Last.What, s.Last.Agent = "unfreeze "+agent, agent
	return nil
}
