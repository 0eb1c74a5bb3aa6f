package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/when"
	"github.com/woulddeny/woulddeny/server/erase"
)

type pruneFlags struct {
	evaluate.PruneOptions
	olderThan string
	whose     store.Whose
}

func (a *app) pruneCommand() *cobra.Command {
	var f pruneFlags
	cmd := &cobra.Command{
		Use:   "prune (--older-than AGE | --session NAME | --principal NAME)",
		Short: "Delete old runs and traffic, or erase somebody's sessions",
		Long: `With --older-than, delete old runs, and old sessions whole.
Calls that a remaining run judged stay with that run. Labels stay.

With --session or --principal, erase whole sessions from every file in the data folder.
The runs that judged them become stale. Stop serve first.`,
		Example: `  woulddeny prune --older-than 30d
  woulddeny prune --principal user-4711 --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(f.whose.Sessions)+len(f.whose.Principals) == 0 {
				return a.pruneOld(cmd, &f)
			}
			if cmd.Flag("older-than").Changed || cmd.Flag("keep-runs").Changed {
				return errors.New("--session and --principal erase whatever its age; give --older-than on its own")
			}
			return a.erase(cmd, &f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.olderThan, "older-than", "", "an `age` such as 30d, or a date")
	flags.IntVar(&f.KeepRuns, "keep-runs", 0, "keep this many of the latest runs, whatever their age")
	flags.StringArrayVar(&f.whose.Sessions, "session", nil, "erase the session with this `name` (repeatable)")
	flags.StringArrayVar(&f.whose.Principals, "principal", nil,
		"erase each session in which the principal with this `name` made a call (repeatable)")
	flags.BoolVar(&f.DryRun, "dry-run", false, "only say what would be deleted")
	return ownSettings(cmd, "session", "principal")
}

func (a *app) pruneOld(cmd *cobra.Command, f *pruneFlags) (err error) {
	if err := when.CheckRetention(f.olderThan); err != nil {
		return err
	}
	if f.Before, err = when.Ago(f.olderThan, time.Now()); err != nil {
		return err
	}
	if f.Before.IsZero() || f.KeepRuns < 0 {
		return errors.New("say what is old, as in --older-than 30d, or name a --session or a --principal")
	}
	return a.withData(cmd, false, func(folder *evaluate.Folder) error {
		pruned, err := folder.Prune(cmd.Context(), f.PruneOptions)
		if err != nil {
			return err
		}
		verb := "Deleted"
		if f.DryRun {
			verb = "Would delete"
		}
		runs, calls := human.Count(pruned.Runs, "run"), human.Count(pruned.Calls, "call")
		a.say("%s %s and %s from before %s", verb, runs, calls, f.Before.Format(time.RFC3339))
		return nil
	})
}

func (a *app) erase(cmd *cobra.Command, f *pruneFlags) error {
	return a.withData(cmd, false, func(folder *evaluate.Folder) error {
		erased, err := erase.Sessions(cmd.Context(), folder, f.whose, f.DryRun)
		if err != nil {
			return err
		}
		verb := "Erased"
		if f.DryRun {
			verb = "Would erase"
		}
		a.say("%s %s in %s", verb, human.Count(erased.Calls, "call"), human.Count(len(erased.Sessions), "session"))
		if erased.Calls == 0 {
			a.note("no stored call has that name; it must be spelt as in `woulddeny query 'FROM calls'`")
		}
		return nil
	})
}
