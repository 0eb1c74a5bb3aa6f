package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/hint"
)

// rolloutFlags are what the commands under rollout share.
type rolloutFlags struct {
	app      *app
	author   rollout.Author
	approval approval.Source
	force    string
	// thresholds are those of a promotion.
	thresholds string
}

func (a *app) rolloutCommand() *cobra.Command {
	f := &rolloutFlags{app: a}
	cmd := group("rollout", "Move a policy through observe, monitor, canary and enforce, and back",
		f.startCommand(), f.statusCommand(), f.promoteCommand(), f.rollbackCommand(), f.confirmCommand(),
		f.endCommand(), f.freezeCommand(), f.unfreezeCommand(),
		f.heldCommand("approve CALL", "Approve a held call; status lists them", true),
		f.heldCommand("refuse CALL", "Refuse a held call; status lists them", false))
	cmd.Example = "  woulddeny rollout status"
	flags := cmd.PersistentFlags()
	a.natsFlags(flags)
	flags.Lookup("nats").Usage = "`URL` of the NATS server (default: that of the serve on --data)"
	flags.StringVar(&f.author.Who, "who", who(), "`name` for the history, which marks it as unverified")
	flags.StringVar(&f.author.Why, "why", "", "`reason` for the history")
	return cmd
}

func (f *rolloutFlags) evidenceFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	approvalFlags(flags, &f.approval)
	flags.StringVar(&f.force, "force", "", "go on without evidence, for this `reason`, which is recorded")
}

func (f *rolloutFlags) operator(cmd *cobra.Command) rollout.Operator {
	return rollout.Operator{
		Author: f.author, Force: f.force, Thresholds: f.thresholds,
		FindGo:   f.app.approvals(cmd, f.approval).Find,
		Patience: rollout.Patience,
	}
}

func (f *rolloutFlags) withStore(cmd *cobra.Command, do func(*rollout.Store) error) error {
	if strings.TrimSpace(f.author.Who) == "" {
		return errors.New("--who takes a name, for the record")
	}
	bus, err := rollout.Connect(f.app.nats, f.app.data)
	if err != nil {
		return err
	}
	defer bus.Close()
	rollouts, err := rollout.Open(cmd.Context(), bus)
	if err != nil {
		return err
	}
	return do(rollouts)
}

// A step changes one of the rollouts.
type step func(context.Context, *rollout.Store) (rollout.State, error)

// take takes a step and prints what it did.
func (f *rolloutFlags) take(cmd *cobra.Command, do step) error {
	return f.withStore(cmd, func(rollouts *rollout.Store) error {
		state, err := do(cmd.Context(), rollouts)
		if err != nil {
			return err
		}
		f.app.say("%s", state.Last.What)
		if state.Stage == rollout.RolledBack && state.Since.Equal(state.Last.At) {
			f.app.say("%s", state.AfterRollback())
		}
		if state.Last.Caveat != "" {
			f.app.say("%s", state.Last.Caveat)
		}
		if !store.Exists(f.app.data) {
			return nil
		}
		// Serve does the same, but it may be away.
		return f.app.withData(cmd, false, func(folder *evaluate.Folder) error {
			return rollouts.SaveRollbacks(cmd.Context(), folder.Folder)
		})
	})
}

func (f *rolloutFlags) changing(transition rollout.Transition) step {
	return func(ctx context.Context, s *rollout.Store) (rollout.State, error) {
		return s.Change(ctx, f.author, transition)
	}
}

// inNamed takes the step in the rollout that the arguments name, or else in the only one.
func inNamed(args []string, do step) step {
	return func(ctx context.Context, rollouts *rollout.Store) (rollout.State, error) {
		chosen, err := rollouts.Choose(ctx, strings.Join(args, ""))
		if err != nil {
			return rollout.State{}, err
		}
		return do(ctx, chosen)
	}
}

func (f *rolloutFlags) startCommand() *cobra.Command {
	proposal := rollout.Proposal{HoldTimeout: rollout.DefaultHoldTimeout}
	cmd := &cobra.Command{
		Use:     "start POLICY --canary-tools PATTERNS --high-risk PATTERNS",
		Short:   "Begin a rollout, in observe",
		Example: "  woulddeny rollout start new.yaml --canary-tools 'get_*' --high-risk 'issue_refund,delete_*'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			proposal.Policy = args[0]
			if cmd.Flags().Changed("agent") && len(proposal.Agents) == 0 {
				return errors.New("--agent takes a name or a pattern")
			}
			return f.take(cmd, func(ctx context.Context, rollouts *rollout.Store) (rollout.State, error) {
				return f.operator(cmd).Start(ctx, rollouts, proposal)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&proposal.Agents, "agent", nil,
		"`patterns` of the agents that get a rollout of their own (default: all that have none)")
	flags.StringVar(&proposal.Name, "name", "", "what to call that rollout (default: its patterns)")
	flags.StringVar(&proposal.Thresholds, "thresholds", "rollback", "the rollback thresholds: a `file`, or the preset")
	flags.StringVar(&proposal.PromoteThresholds, "promote-thresholds", "",
		"the `file` or preset that canary and enforce ask for (default: the presets of those names)")
	flags.StringSliceVar(&proposal.CanaryTools, "canary-tools", nil,
		"`patterns` of the tools that the canary enforces on")
	flags.Float64Var(&proposal.CanaryPercent, "canary-percent", 10, "the canary's share of sessions")
	flags.StringSliceVar(&proposal.HighRisk, "high-risk", nil,
		"`patterns` of the tools that are held for a person after a rollback")
	flags.Var(age{&proposal.HoldTimeout}, "hold-timeout", "refuse a held call after this long")
	flags.StringVar(&proposal.Approved, "approved", "",
		"the `policy` to enforce meanwhile and return to (default: the last one fully enforced)")
	flags.BoolVar(&proposal.SilenceRollsBack, "silence-rolls-back", false, "roll back when traffic stops arriving")
	agentFlags(cmd, &proposal.Settings)
	f.evidenceFlags(cmd)
	return ownSettings(cmd, "thresholds", "agent", "name")
}

func (f *rolloutFlags) statusCommand() *cobra.Command {
	var formatName string
	cmd := &cobra.Command{
		Use:     "status [ROLLOUT]",
		Short:   "Show the stage, its health, held calls and the history",
		Example: "  woulddeny rollout status --format json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen, err := hint.OneOf("format", formatName, "text", "json")
			if err != nil {
				return err
			}
			return f.withStore(cmd, func(rollouts *rollout.Store) error {
				all, err := rollouts.Statuses(cmd.Context(), strings.Join(args, ""))
				switch {
				case err != nil:
					return err
				case chosen == "json" && len(all) == 1:
					return format.WriteJSON(f.app.stdout, all[0])
				case chosen == "json":
					return format.WriteJSON(f.app.stdout, map[string]any{"rollouts": all})
				}
				for i, status := range all {
					if i > 0 {
						f.app.say("")
					}
					for _, line := range status.Lines() {
						f.app.say("%s", line)
					}
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&formatName, "format", "text", "text or json")
	return ownSettings(cmd, "format")
}

func (f *rolloutFlags) promoteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "promote [ROLLOUT]",
		Short:   "Move to the next stage, on a current GO and enough traffic in this one",
		Example: `  woulddeny rollout promote --why "a week of GO"`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.take(cmd, inNamed(args, f.operator(cmd).Promote))
		},
	}
	cmd.Flags().StringVar(&f.thresholds, "thresholds", "",
		"the `file` or preset that the GO must meet (default: for canary and enforce, the preset of that name)")
	f.evidenceFlags(cmd)
	return ownSettings(cmd, "thresholds")
}

func (f *rolloutFlags) rollbackCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rollback [ROLLOUT]",
		Short:   "Return to the approved policy and hold high-risk calls",
		Example: `  woulddeny rollout rollback --why "refunds are failing"`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.take(cmd, inNamed(args, f.changing((*rollout.State).RollBack)))
		},
	}
}

func (f *rolloutFlags) endCommand() *cobra.Command {
	var agents []string
	cmd := &cobra.Command{
		Use:     "end [ROLLOUT]",
		Short:   "End a team's rollout, so that its agents follow the default one again",
		Example: `  woulddeny rollout end --agent 'helpdsk-*' --why "mistyped"`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && len(agents) > 0 {
				return errors.New("give the rollout's name or --agent, not both")
			}
			return f.take(cmd, func(ctx context.Context, rollouts *rollout.Store) (state rollout.State, err error) {
				name := strings.Join(args, "")
				if len(agents) > 0 {
					if name, err = rollouts.TeamOf(ctx, agents); err != nil {
						return state, err
					}
				}
				return rollout.Operator{Author: f.author, Force: f.force}.End(ctx, rollouts, name)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&agents, "agent", nil, "the `patterns` that the rollout was started with")
	flags.StringVar(&f.force, "force", "", "end it although that changes what is enforced or held, for this `reason`")
	return ownSettings(cmd, "agent")
}

func (f *rolloutFlags) confirmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "confirm [ROLLOUT]",
		Short:   "Accept an automatic rollback, and stop holding the calls that the policy would deny",
		Example: `  woulddeny rollout confirm --why "the denials were wrong"`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.take(cmd, inNamed(args, f.changing((*rollout.State).Confirm)))
		},
	}
}
