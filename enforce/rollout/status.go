package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// shownEvents is how much of the history the text of a status has.
const shownEvents = 20

// Status is everything about a rollout but its policies' text.
type Status struct {
	State
	Progress *Progress `json:"progress,omitempty"`
	Health   *Health   `json:"health,omitempty"`
	// Caveat is set while a canary has denied nothing.
	Caveat  string  `json:"caveat,omitempty"`
	Held    []Held  `json:"held"`
	History []Event `json:"history"`
}

// Status reads the state and what belongs to it.
func (s *Store) Status(ctx context.Context) (Status, error) {
	state, stateErr := s.State(ctx)
	health, healthErr := s.Health(ctx, state)
	held, heldErr := s.Held(ctx)
	history, historyErr := s.History(ctx)
	everyones, frozenErr := s.Named("").State(ctx)
	state.Frozen = everyones.Frozen
	status := Status{
		State:   state,
		Held:    slices.DeleteFunc(held, func(h Held) bool { return h.Rollout != s.name }),
		History: slices.DeleteFunc(history, func(e Event) bool { return !e.isShownWith(s.name) }),
	}
	if state.Enforcing() {
		status.Health = &health
	}
	var progressErr error
	if state.promotable() {
		status.Progress = new(Progress)
		*status.Progress, progressErr = s.Progress(ctx, state)
	}
	if state.Stage == Canary {
		status.Caveat = status.Progress.canarySoFar()
	}
	for _, p := range []*Policy{state.Policy, state.Approved} {
		if p != nil {
			p.Source, p.Sources = "", nil
		}
	}
	return status, errors.Join(stateErr, healthErr, progressErr, heldErr, historyErr, frozenErr)
}

func (e Event) isShownWith(name string) bool {
	return e.Rollout == name || e.Agent != "" || e.Ends && name == ""
}

// Statuses has the status of the rollout that is named or else of each, which is the default one if none has started.
func (s *Store) Statuses(ctx context.Context, label string) ([]Status, error) {
	if label != "" {
		chosen, err := s.Choose(ctx, label)
		if err != nil {
			return nil, err
		}
		status, err := chosen.Status(ctx)
		return []Status{status}, err
	}
	states, err := s.States(ctx)
	if err != nil {
		return nil, err
	}
	if len(states) == 0 {
		states = []State{{}}
	}
	all := make([]Status, len(states))
	for i, state := range states {
		if all[i], err = s.Named(state.Name).Status(ctx); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Lines is the status as text.
func (s Status) Lines() []string {
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if s.Policy == nil {
		say("No rollout has started.")
	} else {
		since := s.Since.Format(time.DateTime)
		say("%s  %s (%s), since %s UTC", strings.ToUpper(s.Stage), s.Policy.Name, s.Policy.Digest, since)
		if !s.Everyone() {
			say("Rollout: %s, for %s", s.Label(), s.Words())
		}
		say("Canary: %s of sessions, on %s. Held after a rollback: %s.", human.Percent(s.CanaryShare),
			strings.Join(s.CanaryTools, ", "), cmp.Or(strings.Join(s.HighRisk, ", "), "nothing"))
	}
	if s.Approved != nil {
		say("Approved policy: %s (%s)", s.Approved.Name, s.Approved.Digest)
	}
	if len(s.Frozen) > 0 {
		say("Frozen: %s", strings.Join(s.Frozen, ", "))
	}
	if s.Stage == RolledBack {
		say("%s", s.AfterRollback())
	}
	if s.HoldsDenied {
		say("%s", s.holdingNotice())
	}
	if s.Progress != nil {
		say("Progress: %s", s.Progress)
	}
	if s.Caveat != "" {
		say("%s", s.Caveat)
	}
	if h := s.Health; h != nil {
		say("Health: %s", cmp.Or(h.Breach(), h.Unknown, "no breach in "+human.Count(h.Calls, "call")))
		lines = append(lines, section(checkRows(h))...)
	}
	lines = append(lines, section(heldRows(s.Held))...)
	return append(lines, section(historyRows(s.History))...)
}

// section is a table after an empty line, or nothing if the table has only its header.
func section(rows [][]string) []string {
	if len(rows) == 1 {
		return nil
	}
	return append([]string{""}, human.Table("", rows)...)
}

func checkRows(h *Health) [][]string {
	rows := [][]string{{"ROLLBACK CHECK", "VALUE", "BOUNDS", "LIMIT"}}
	for _, check := range h.Checks {
		figures := report.FiguresOf(check)
		rows = append(rows, []string{check.String(), figures.Value, figures.Bounds, figures.Limit})
	}
	return rows
}

func heldRows(held []Held) [][]string {
	rows := [][]string{{"HELD CALL", "EXPIRES IN", "TOOL", "ARGUMENTS"}}
	for _, h := range held {
		rows = append(rows, []string{h.ID, time.Until(h.Expires).Round(time.Second).String(), h.Tool, h.Arguments})
	}
	return rows
}

func historyRows(history []Event) [][]string {
	rows := [][]string{{"WHEN (UTC)", "WHO", "WHAT", "WHY", "EVIDENCE"}}
	for _, e := range history[max(0, len(history)-shownEvents):] {
		rows = append(rows, []string{e.At.Format(time.DateTime), e.Name(), e.What, e.Why, e.Grounds()})
	}
	return rows
}
