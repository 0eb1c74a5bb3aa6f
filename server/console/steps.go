package console

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
)

// author is the person who signed in or, where nobody has to, the name that was typed on the page.
func (f form) author() (rollout.Author, error) {
	who := cmp.Or(strings.TrimSpace(f.person.Name), strings.TrimSpace(f.Get("who")))
	if who == "" {
		return rollout.Author{}, errors.New("give your name, for the record")
	}
	const longestName = 80
	verified := f.person.Verified && f.person.Name != ""
	return rollout.Author{Who: human.Clip(who, longestName), Verified: verified, Why: f.Get("why")}, nil
}

// patterns reads a field that has commas between its items.
func (f form) patterns(name string) (all []string) {
	for item := range strings.SplitSeq(f.Get(name), ",") {
		if item = strings.TrimSpace(item); item != "" {
			all = append(all, item)
		}
	}
	return all
}

func (h *Handler) changeRollout(ctx context.Context, f form) (outcome, error) {
	_, reasonErr := f.reason()
	by, authorErr := f.author()
	if err := errors.Join(reasonErr, authorErr); err != nil {
		return outcome{}, err
	}
	operator := rollout.Operator{
		Author: by, Seen: cmp.Or(f.Get("seen"), "nothing"), Patience: rollout.Patience,
		FindGo: approval.Source{Folder: h.Folder, MaxAge: h.Live.ApprovalAge}.Find,
	}
	agent := strings.TrimSpace(f.Get("agent"))
	switch f.Get("step") {
	case "start":
		return h.start(ctx, f, operator)
	case "end":
		state, err := operator.End(ctx, h.Live.Rollouts, f.Get("rollout"))
		return outcome{Notice: state.Last.What, GoTo: "?view=rollout"}, err
	case "freeze":
		return h.freeze(ctx, agent, by)
	case "unfreeze":
		state, err := h.Live.Rollouts.Change(ctx, by, func(s *rollout.State) error { return s.Unfreeze(agent) })
		return outcome{Notice: state.Last.What}, err
	}
	store, err := h.Live.Rollouts.Choose(ctx, f.Get("rollout"))
	if err != nil {
		return outcome{}, err
	}
	if f.Get("step") == "promote" {
		state, err := operator.Promote(ctx, store)
		return outcome{Notice: strings.TrimSuffix(state.Last.What+". "+state.Last.Caveat, ". ")}, err
	}
	state, err := store.Change(ctx, by, func(s *rollout.State) error {
		switch step := f.Get("step"); {
		case s.Version() != operator.Seen:
			return rollout.ErrChanged
		case step == "rollback":
			return s.RollBack()
		case step == "confirm":
			return s.Confirm()
		}
		return errors.New("no such step")
	})
	return outcome{Notice: state.Last.What}, err
}

func (h *Handler) candidate(digest string) (*run.Subject, error) {
	candidates := h.Live.Candidates()
	at := slices.IndexFunc(candidates, func(c *run.Subject) bool { return c.Digest == digest })
	if at < 0 {
		return nil, errors.New("serve no longer has that version of the policy; look again")
	}
	return candidates[at], nil
}

// proposal takes only policies that serve is replaying, and thresholds as text, so that a form never names a file.
func (h *Handler) proposal(f form) (p rollout.Proposal, err error) {
	percent, _ := strconv.ParseFloat(f.Get("canary-percent"), 64) // Start refuses 0
	p = rollout.Proposal{
		Name: f.Get("name"), Agents: f.patterns("agents"), HighRisk: f.patterns("high-risk"),
		CanaryTools: f.patterns("canary-tools"), CanaryPercent: percent, KeepLimits: true,
	}
	if p.Loaded, err = h.candidate(f.Get("policy")); err != nil {
		return p, err
	}
	if digest := f.Get("approved"); digest != "" {
		if p.LoadedApproved, err = h.candidate(digest); err != nil {
			return p, err
		}
	}
	if text := f.Get("hold-minutes"); text != "" {
		minutes, err := strconv.ParseUint(text, 10, 16)
		if err != nil || minutes == 0 {
			return p, errors.New("a held call waits for a whole number of minutes, at least 1")
		}
		p.HoldTimeout = time.Duration(minutes) * time.Minute
	}
	if text := f.Get("thresholds"); strings.TrimSpace(text) != "" {
		defaults := thresholds.Defaults{Preset: "rollback"}
		p.LoadedLimits, err = thresholds.ParseOver("typed in the console", text, defaults)
	}
	return p, err
}

func (h *Handler) start(ctx context.Context, f form, operator rollout.Operator) (outcome, error) {
	proposal, err := h.proposal(f)
	if err != nil {
		return outcome{}, err
	}
	states, err := h.Live.Rollouts.States(ctx)
	if err != nil {
		return outcome{}, err
	}
	if versionOf(states) != operator.Seen {
		return outcome{}, rollout.ErrChanged
	}
	state, err := operator.Start(ctx, h.Live.Rollouts, proposal)
	address := url.Values{"view": {"rollout"}, "rollout": {state.Label()}}
	return outcome{Notice: state.Last.What, GoTo: "?" + address.Encode()}, err
}

// versionOf changes whenever any of the rollouts does.
func versionOf(states []rollout.State) string {
	version := strconv.Itoa(len(states))
	for _, state := range states {
		version += " " + state.Version()
	}
	return version
}

func (h *Handler) freeze(ctx context.Context, agent string, by rollout.Author) (outcome, error) {
	warning, err := rollout.CheckAgent(agent, h.Folder.LiveAgents(ctx))
	if err != nil {
		return outcome{}, err
	}
	state, err := h.Live.Rollouts.Change(ctx, by, func(s *rollout.State) error { return s.Freeze(agent) })
	if warning != "" {
		warning = "Frozen, but " + warning + "."
	}
	return outcome{Notice: state.Last.What, Warning: warning}, err
}
