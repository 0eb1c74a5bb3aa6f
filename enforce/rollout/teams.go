package rollout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/run"
)

// Every agent is in exactly one rollout. A team's rollout has the agents that fit its patterns, which may not overlap
// another team's. The default rollout has all the others, and also keeps the frozen agents.

// Default is what people call the rollout whose Name is empty.
const Default = "default"

// A team is a claim on a name and on agents. All claims are one value, so that two cannot overlap by a race.
type team struct {
	Name   string   `json:"name"`
	Agents []string `json:"agents"`
	// Ended gives the claim up. The entry stays, so that proxies and reports hear of the end.
	Ended bool `json:"ended,omitempty"`
}

// Named is the store of the rollout with that State.Name.
func (s *Store) Named(name string) *Store {
	named := *s
	named.name = name
	return &named
}

// keyOf gives each rollout its own key of a kind. A name may have characters that a key may not.
func keyOf(kind, name string) string {
	if name == "" {
		return kind
	}
	return fmt.Sprintf("%s.%.16x", kind, sha256.Sum256([]byte(name)))
}

// Label is the name by which people choose the rollout.
func (s *State) Label() string { return cmp.Or(s.Name, Default) }

// Title is the policy's name, with its team's if it has one.
func (s *State) Title() string {
	if s.Name == "" {
		return s.Policy.Name
	}
	return s.Policy.Name + " for " + s.Name
}

// Command is how to take a step in this rollout.
func (s *State) Command(step string) string {
	command := "woulddeny rollout " + step
	switch {
	case s.Everyone():
		return command
	case strings.ContainsAny(s.Name, "*?[ "):
		return command + " '" + s.Name + "'"
	}
	return command + " " + s.Label()
}

func (s *Store) teams(ctx context.Context) (teams []team, revision uint64, err error) {
	revision, err = s.get(ctx, teamsKey, &teams)
	return teams, revision, err
}

// States lists the rollouts that are under way, with the default one last.
func (s *Store) States(ctx context.Context) ([]State, error) {
	states, err := s.statesWithEnded(ctx)
	return slices.DeleteFunc(states, func(state State) bool { return !state.underWay() }), err
}

func (s *Store) statesWithEnded(ctx context.Context) ([]State, error) {
	teams, _, err := s.teams(ctx)
	if err != nil {
		return nil, err
	}
	var states []State
	var claimed []string
	for _, t := range append(teams, team{}) {
		var state State
		if _, err := s.get(ctx, keyOf(stateKey, t.Name), &state); err != nil {
			return nil, err
		}
		if t.Name == "" {
			state.Except = claimed
		}
		if state.Policy != nil {
			states = append(states, state)
		}
		if state.underWay() {
			claimed = append(claimed, state.Agents...)
		}
	}
	return states, nil
}

// read gives the store's own state. What the default rollout leaves out follows from the teams.
func (s *Store) read(ctx context.Context) (state State, revision uint64, err error) {
	revision, err = s.get(ctx, keyOf(stateKey, s.name), &state)
	if err != nil || s.name != "" {
		return state, revision, err
	}
	states, err := s.States(ctx)
	state.Except = nil
	for _, other := range states {
		state.Except = append(state.Except, other.Agents...)
	}
	return state, revision, err
}

// Choose finds the rollout that a person names. Without a name there must be no more than one.
func (s *Store) Choose(ctx context.Context, label string) (*Store, error) {
	states, err := s.States(ctx)
	if err != nil {
		return nil, err
	}
	var labels []string
	for _, state := range states {
		if state.Label() == label || label == "" && len(states) == 1 {
			return s.Named(state.Name), nil
		}
		labels = append(labels, state.Label())
	}
	switch {
	case len(states) == 0 && (label == "" || label == Default):
		return s.Named(""), nil
	case len(states) == 0:
		return nil, errors.New("no rollout has started")
	case label == "":
		return nil, errors.New("there are several rollouts; name one of: " + strings.Join(labels, "  "))
	}
	return nil, fmt.Errorf("no rollout is called %q; name one of: %s", label, strings.Join(labels, "  "))
}

// teamFor says which rollout a start means. Agents that were named before mean the same rollout again.
func teamFor(teams []team, name string, agents []string) (team, error) {
	if slices.ContainsFunc(agents, func(pattern string) bool { return strings.TrimSpace(pattern) == "" }) {
		return team{}, errors.New("--agent takes a name or a pattern")
	}
	if name == Default || name == "" && len(agents) == 0 {
		if len(agents) > 0 {
			return team{}, errors.New("the default rollout has the agents that no other has; choose another --name")
		}
		return team{}, nil
	}
	wanted := run.Scope{Agents: agents}
	for _, t := range teams {
		theirs := run.Scope{Agents: t.Agents}
		switch {
		case t.Ended:
		case t.Name == name && len(agents) == 0, (t.Name == name || name == "") && wanted.Equal(theirs):
			return t, nil
		case t.Name == cmp.Or(name, strings.Join(agents, ",")):
			return team{}, fmt.Errorf("the rollout %s is for %s; choose another --name", t.Name, theirs.Words())
		case len(agents) > 0 && wanted.Overlaps(theirs):
			return team{}, fmt.Errorf("%s may overlap the rollout %s, which has %s; an agent can be in only one",
				wanted.Words(), t.Name, theirs.Words())
		}
	}
	if len(agents) == 0 {
		return team{}, fmt.Errorf("no rollout is called %q; say whom a new one is for with --agent", name)
	}
	fresh := team{Name: cmp.Or(name, strings.Join(agents, ",")), Agents: agents}
	if fresh.Name == Default {
		return team{}, errors.New("give this rollout a --name, since default is taken")
	}
	return fresh, nil
}

// takeOver begins a team's state from the default rollout's, so that its agents lose no policy and no rollback.
func (s *State) takeOver(t team, from State) {
	from.Name, from.Scope, from.Frozen, from.Last = t.Name, run.Scope{Agents: t.Agents}, nil, s.Last
	from.Adopted = slices.DeleteFunc(slices.Clone(from.Adopted), func(r run.Rollback) bool {
		return !r.Equal(from.Scope) // or this team's start would lift another's rollback
	})
	*s = from
}
