package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

type labelFlags struct {
	review.Order
	run, candidate, export string
	sample                 int
	undo, history          bool
	step                   int64
}

func (a *app) labelCommand() *cobra.Command {
	var f labelFlags
	cmd := &cobra.Command{
		Use:   "label [benign|harmful [ID…]]",
		Short: "List a run's groups of denials, or label calls",
		Long: "Without a label, list the groups of denials, or one group's calls. " +
			"With one, label calls by id, by group or by pattern.\nLabels belong to calls, so they count in every run.",
		Example: `  woulddeny label
  woulddeny label benign --group g1a2b3c4d
  woulddeny label benign --tool 'send_*' --reason PII_DETECTED:email --path to
  woulddeny label harmful s0042-3
  woulddeny label harmful --group g1a2b3c4d --relabel
  woulddeny label --export labels.csv`,
		PreRun: func(cmd *cobra.Command, _ []string) { collectLessOften(cmd, nil) },
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				f.Label, f.IDs = args[0], args[1:]
			}
			if err := f.check(cmd); err != nil {
				return err
			}
			return a.withData(cmd, false, func(folder *evaluate.Folder) error {
				return a.label(cmd.Context(), folder, f)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.run, "run", "", "the `run` (default: the latest)")
	flags.StringVar(&f.candidate, "candidate", "", "the candidate's `name` (default: the first)")
	flags.StringVar(&f.Group, "group", "", "a group's `id` from the list")
	flags.StringVar(&f.Session, "session", "", "only calls of this `session`")
	flags.StringVar(&f.Tool, "tool", "", "only calls of tools that match this `pattern`")
	flags.StringVar(&f.Reason, "reason", "", "only calls denied with this reason `code`")
	flags.StringVar(&f.Path, "path", "", "only calls denied for this argument `path`")
	flags.StringVar(&f.Source, "source", "label by "+who(), "`who` gives the labels")
	flags.IntVar(&f.sample, "sample", 0, "draw this many of the group's calls at random, to be labelled by key")
	flags.BoolVar(&f.Relabel, "relabel", false, "change the group's calls that have the other label")
	flags.BoolVar(&f.history, "history", false, "list the labellings and draws of the run's review")
	flags.BoolVar(&f.undo, "undo", false, "take back the run's latest labelling or draw")
	flags.Int64Var(&f.step, "step", 0, "with --undo, take back the step of this `number` in --history")
	flags.StringVar(&f.File, "import", "", "keep the labels of this `file` for good")
	flags.StringVar(&f.export, "export", "", "write all labels to this CSV `file`, or - for stdout")
	return ownSettings(cmd, "candidate", "tool")
}

// check refuses a flag that would be ignored, since calls could then get labels that nobody meant.
func (f labelFlags) check(cmd *cobra.Command) error {
	var asked []string
	actions := map[string]bool{
		"a label":   f.Label != "",
		"--import":  f.File != "",
		"--export":  f.export != "",
		"--undo":    f.undo,
		"--history": f.history,
		"--sample":  cmd.Flag("sample").Changed,
	}
	for name, given := range actions {
		if given {
			asked = append(asked, name)
		}
	}
	slices.Sort(asked)
	switch {
	case len(asked) > 1:
		return fmt.Errorf("%s cannot be combined; run them one after the other", strings.Join(asked, " and "))
	case f.Label == "" && f.HasPattern():
		return errors.New("a pattern needs a label, as in `woulddeny label benign --tool NAME`")
	case f.Label == "" && f.Relabel:
		return errors.New("--relabel needs a label, as in `woulddeny label harmful --group ID --relabel`")
	case cmd.Flag("step").Changed && (!f.undo || f.step < 1):
		return errors.New("--step goes with --undo, and takes a number that --history lists")
	case f.Group != "" && (f.undo || f.history || f.export != ""):
		return fmt.Errorf("%s does not take --group", asked[0])
	}
	return nil
}

func (a *app) label(ctx context.Context, folder *evaluate.Folder, f labelFlags) error {
	r, err := folder.PolicyRun(ctx, f.run)
	if err != nil {
		return err
	}
	if f.export != "" {
		return a.exportLabels(ctx, folder, f.export)
	}
	v, err := review.OpenOnce(ctx, folder.Folder, r, f.candidate)
	if err != nil {
		return err
	}
	switch {
	case f.undo:
		err = a.undoStep(ctx, v, f.step)
	case f.history:
		err = a.listSteps(ctx, v)
	case f.Label != "" || f.File != "":
		err = a.giveLabels(ctx, v, f.Order)
	case f.Group != "" || f.sample != 0:
		err = a.listCallsOfGroup(ctx, v, f)
	default:
		a.listGroups(v)
	}
	if err != nil {
		return err
	}
	candidate := v.Candidate()
	if r.Live {
		result, err := folder.Result(ctx, r.ID, false)
		if err != nil {
			return err
		}
		isReviewed := func(c report.Candidate) bool { return c.Name == candidate.Name }
		candidate = result.Candidates[slices.IndexFunc(result.Candidates, isReviewed)]
	}
	a.say("%s  %s: %s", strings.ToUpper(string(candidate.Verdict)), candidate.Name, candidate.Reason)
	return nil
}

func (a *app) undoStep(ctx context.Context, v *review.Review, number int64) error {
	step, err := v.Undo(ctx, number)
	if err != nil {
		return err
	}
	a.say("%s", human.Printable(step.Undone()))
	return nil
}

func (a *app) giveLabels(ctx context.Context, v *review.Review, order review.Order) error {
	receipt, err := v.Label(ctx, order)
	for _, warning := range receipt.Warnings {
		a.note("%s", warning)
	}
	if err != nil {
		return err
	}
	a.say("Labelled %s.", human.Count(receipt.Calls, "call"))
	if receipt.Calls == 0 && order.HasPattern() {
		a.note("those calls have labels already; change them with --group ID --relabel, or see --history and --undo")
	}
	return nil
}

func (a *app) exportLabels(ctx context.Context, folder *evaluate.Folder, path string) error {
	if path == "-" {
		return folder.With(ctx, func(s *store.Store) error { return labels.Export(a.stdout, s) })
	}
	kept, err := store.Get(ctx, folder.Folder, func(s *store.Store) (int, error) { return labels.ExportTo(path, s) })
	if kept > 0 {
		a.note("%s keeps its %s, as patterns or on calls that have none here", path, human.Count(kept, "label"))
	}
	return err
}
