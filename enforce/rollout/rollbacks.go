package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

// Rollbacks lists every rollback that the state knows of, the present one included.
func (s *State) Rollbacks() []run.Rollback { return append(s.ownRollbacks(), s.Adopted...) }

// ownRollbacks are each of the rollout's agents.
func (s *State) ownRollbacks() []run.Rollback {
	all := slices.Clone(s.Earlier)
	if s.Stage == RolledBack {
		all = append(all, run.Rollback{Digest: s.Policy.Digest, Time: s.Since, Reason: s.RolledBackFor})
	}
	for i := range all {
		all[i].Scope = s.Scope
	}
	return all
}

// lift ends the rollbacks of the policies that a person has chosen to start with.
func (s *State) lift(terms Terms) {
	s.Earlier = s.ownRollbacks()
	for _, rollbacks := range [][]run.Rollback{s.Earlier, s.Adopted} {
		for i, earlier := range rollbacks {
			for _, p := range []*Policy{terms.Policy, terms.Approved} {
				if p != nil && p.Digest == earlier.Digest {
					rollbacks[i].Lifted = true
				}
			}
		}
	}
}

// SaveRollbacks copies the rollbacks into a data folder, where they bear on every verdict and outlive serve.
// With them goes what reports say of each rollout.
func (s *Store) SaveRollbacks(ctx context.Context, folder *store.Folder) error {
	var states []State
	err := briefly(ctx, func(ctx context.Context) (err error) {
		states, err = s.statesWithEnded(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("the rollout's state cannot be read, so the policy may have been rolled back: %w", err)
	}
	var rollbacks []run.Rollback
	for _, state := range states { // a team takes over a rollback before the default rollout lets go of it
		rollbacks = append(rollbacks, state.Rollbacks()...)
	}
	if len(states) == 0 {
		return nil
	}
	return folder.With(ctx, func(db *store.Store) error {
		if err := db.SaveRollbacks(rollbacks); err != nil {
			return err
		}
		return s.saveRecords(ctx, db, states)
	})
}
