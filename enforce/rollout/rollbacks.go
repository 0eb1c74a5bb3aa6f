package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

// Rollbacks lists every rollback that the state knows of, the present one included.
func (s *State) Rollbacks() []run.Rollback {
	if s.Stage != RolledBack {
		return s.Earlier
	}
	latest := run.Rollback{Digest: s.Policy.Digest, Time: s.Since, Reason: s.RolledBackFor}
	return append(slices.Clone(s.Earlier), latest)
}

// lift ends the rollbacks of the policies that a person has chosen to start with.
func (s *State) lift(terms Terms) {
	s.Earlier = s.Rollbacks()
	for i, earlier := range s.Earlier {
		for _, p := range []*Policy{terms.Policy, terms.Approved} {
			if p != nil && p.Digest == earlier.Digest {
				s.Earlier[i].Lifted = true
			}
		}
	}
}

// SaveRollbacks copies the rollbacks into a data folder, where they bear on every verdict and outlive serve.
func (s *Store) SaveRollbacks(ctx context.Context, folder *store.Folder) error {
	var state State
	err := briefly(ctx, func(ctx context.Context) (err error) {
		state, err = s.State(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("the rollout's state cannot be read, so the policy may have been rolled back: %w", err)
	}
	rollbacks := state.Rollbacks()
	if len(rollbacks) == 0 {
		return nil
	}
	return folder.With(ctx, func(db *store.Store) error { return db.SaveRollbacks(rollbacks) })
}
