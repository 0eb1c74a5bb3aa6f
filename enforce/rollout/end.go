package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/run"
)

// TeamOf gives the name of the team's rollout that was started with exactly these patterns.
func (s *Store) TeamOf(ctx context.Context, agents []string) (string, error) {
	teams, _, err := s.teams(ctx)
	if err != nil {
		return "", err
	}
	wanted := run.Scope{Agents: agents}
	for _, t := range teams {
		if !t.Ended && wanted.Equal(run.Scope{Agents: t.Agents}) {
			return t.Name, nil
		}
	}
	return "", fmt.Errorf("no rollout is for exactly the %s; `woulddeny rollout status` lists them", wanted.Words())
}

// End hands a team's agents back to the default rollout. It takes force if that changes what may stop their calls.
// The claim on the agents is given up last, so an end that was cut short can be asked for again.
func (o Operator) End(ctx context.Context, store *Store, name string) (State, error) {
	if name == "" || name == Default {
		return State{}, errors.New("only a team's rollout can end; name it, or give its patterns as --agent")
	}
	teams, revision, err := store.teams(ctx)
	if err != nil {
		return State{}, err
	}
	at := slices.IndexFunc(teams, func(t team) bool { return t.Name == name && !t.Ended })
	if at < 0 {
		return State{}, fmt.Errorf("no rollout is called %q; `woulddeny rollout status` lists them", name)
	}
	state, err := store.Named(name).State(ctx)
	if err == nil && state.underWay() {
		state, err = store.Named(name).Change(ctx, o.Author, func(s *State) error { return o.end(ctx, store, s) })
	}
	if err != nil {
		return state, err
	}
	teams[at].Ended = true
	return state, store.update(ctx, teamsKey, teams, revision)
}

func (o Operator) end(ctx context.Context, store *Store, s *State) error {
	if !s.underWay() || o.Seen != "" && o.Seen != s.Version() {
		return ErrChanged
	}
	var general State
	revision, err := store.get(ctx, stateKey, &general)
	if err != nil {
		return err
	}
	if general.Stage == Canary { // it would count the calls that these agents made outside it
		return errors.New("these agents would join the default rollout's canary; promote it or roll it back first")
	}
	if change := changeOfGuards(s.guards(), general.guards()); change != "" {
		if o.Force == "" {
			return fmt.Errorf("that would change what is enforced on %s. %s To end it anyway, run `%s --force REASON`",
				s.Words(), change, s.Command("end"))
		}
		s.Last.Evidence, s.Last.Caveat = forcedPrefix+o.Force, change
	}
	if rollbacks := s.Rollbacks(); len(rollbacks) > 0 {
		general.Adopted = append(general.Adopted, rollbacks...)
		if err := store.update(ctx, stateKey, general, revision); err != nil {
			return err
		}
	}
	s.Earlier, s.HoldsDenied = s.ownRollbacks(), false
	s.enter(Ended)
	s.Last.What += "; its agents follow the default rollout"
	s.Last.Ends = true
	return nil
}

// guards says in words what may stop the rollout's calls. Equal words mean equal guards.
func (s *State) guards() (all []string) {
	named := func(p *Policy) string { return fmt.Sprintf("%s (%s)", p.Name, p.Digest) }
	switch {
	case s.Stage == Enforce:
		all = append(all, "the policy "+named(s.Policy))
	case s.Approved != nil:
		all = append(all, "the policy "+named(s.Approved))
	}
	if s.Stage == Canary {
		all = append(all, "the canary of "+named(s.Policy))
	}
	if s.Stage == RolledBack && len(s.HighRisk) > 0 {
		all = append(all, "the holding of "+strings.Join(s.HighRisk, ", "))
	}
	if s.HoldsDenied {
		all = append(all, "the holding of what "+named(s.Policy)+" would deny")
	}
	return all
}

// changeOfGuards is empty if there is none.
func changeOfGuards(before, after []string) string {
	var sentences []string
	for _, guard := range before {
		if !slices.Contains(after, guard) {
			sentences = append(sentences, "They lose "+guard+".")
		}
	}
	for _, guard := range after {
		if !slices.Contains(before, guard) {
			sentences = append(sentences, "They come under "+guard+", with no evidence from their own calls.")
		}
	}
	return strings.Join(sentences, " ")
}
