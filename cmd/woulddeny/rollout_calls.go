package main

import (
	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

// The commands under rollout that stop calls, or let them run, whatever the stage.

func (f *rolloutFlags) freezeCommand() *cobra.Command {
	var asTyped bool
	cmd := &cobra.Command{
		Use:     "freeze AGENT",
		Short:   "Deny every call of an agent",
		Example: `  woulddeny rollout freeze support --why "see incident 42"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !asTyped {
				if err := f.checkAgent(cmd, args[0]); err != nil {
					return err
				}
			}
			return f.take(cmd, f.changing(func(s *rollout.State) error { return s.Freeze(args[0]) }))
		},
	}
	cmd.Flags().BoolVar(&asTyped, "as-typed", false, "do not compare the name with those in the traffic")
	return cmd
}

func (f *rolloutFlags) checkAgent(cmd *cobra.Command, agent string) error {
	var known []string
	opened := store.Exists(f.app.data) && f.app.withData(cmd, false, func(folder *evaluate.Folder) error {
		known = folder.LiveAgents(cmd.Context())
		return nil
	}) == nil
	if !opened { // which must not stand in the way of a freeze
		f.app.note("without serve's --data folder the name cannot be checked; it must be the agent's exactly")
		return nil
	}
	warning, err := rollout.CheckAgent(agent, known)
	if warning != "" {
		f.app.note("%s", warning)
	}
	return err
}

func (f *rolloutFlags) unfreezeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "unfreeze AGENT",
		Short:   "Let a frozen agent work again",
		Example: `  woulddeny rollout unfreeze support --why "mended"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.take(cmd, f.changing(func(s *rollout.State) error { return s.Unfreeze(args[0]) }))
		},
	}
}

func (f *rolloutFlags) heldCommand(use, short string, approve bool) *cobra.Command {
	return &cobra.Command{
		Use:     use,
		Short:   short,
		Example: "  woulddeny rollout " + use + ` --why "see incident 42"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.withStore(cmd, func(rollouts *rollout.Store) error {
				return rollouts.Decide(cmd.Context(), args[0], approve, f.author)
			})
		},
	}
}
