package main

import (
	"cmp"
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
	undo                   bool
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
  woulddeny label --export labels.csv`,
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
	flags.BoolVar(&f.undo, "undo", false, "take back the latest labelling")
	flags.StringVar(&f.File, "import", "", "keep the labels of this `file` for good")
	flags.StringVar(&f.export, "export", "", "write all labels to this CSV `file`, or - for stdout")
	return ownSettings(cmd, "candidate", "tool")
}

// check refuses a flag that would be ignored, since calls could then get labels that nobody meant.
func (f labelFlags) check(cmd *cobra.Command) error {
	var asked []string
	actions := map[string]bool{
		"a label":  f.Label != "",
		"--import": f.File != "",
		"--export": f.export != "",
		"--undo":   f.undo,
		"--sample": cmd.Flag("sample").Changed,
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
	case f.Group != "" && (f.undo || f.export != ""):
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
	v, err := review.Open(ctx, folder.Folder, r, f.candidate)
	if err != nil {
		return err
	}
	switch {
	case f.undo:
		err = undoLabels(ctx, v)
	case f.Label != "" || f.File != "":
		err = a.giveLabels(ctx, v, f.Order)
	case f.Group != "" || f.sample != 0:
		err = a.listCallsOfGroup(ctx, v, f.Group, f.sample)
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

func undoLabels(ctx context.Context, v *review.Review) error {
	undone, err := v.Undo(ctx, store.LatestBatch)
	if err == nil && !undone {
		return errors.New("there is no labelling to undo")
	}
	return err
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
	return nil
}

// listCallsOfGroup first draws a sample, if it is given a size.
func (a *app) listCallsOfGroup(ctx context.Context, v *review.Review, group string, sample int) error {
	if sample != 0 {
		if err := v.Draw(ctx, group, sample); err != nil {
			return err
		}
	}
	calls, err := v.Calls(ctx, group, 0, max(20, sample))
	if err != nil {
		return err
	}
	rows := [][]string{{"KEY", "ID", "LABEL", "CALL"}}
	for _, c := range calls {
		label := c.Label
		if c.Drawn {
			label += "drawn"
		}
		rows = append(rows, []string{c.Key, c.ID, label, human.Clip(c.Tool+" "+c.Short(), 90)})
	}
	a.table(rows)
	return nil
}

func (a *app) listGroups(v *review.Review) {
	rows := [][]string{{"GROUP", "UNREVIEWED", "CALLS", "RULE", "TOOL", "REASON", "PATH", "SHAPE"}}
	groups, _ := v.Groups(50)
	for _, g := range groups {
		rule := cmp.Or(g.Rule, "(allowed)")
		if g.Asked {
			rule = "(asks) " + rule
		}
		rows = append(rows, []string{
			g.ID, human.Int(g.Unreviewed), human.Int(g.Calls), human.Printable(rule),
			human.Clip(g.Tool, 32), human.Clip(g.Reason, 40), human.Clip(g.Path, 24), g.Shape,
		})
	}
	a.table(rows)
}

func (a *app) exportLabels(ctx context.Context, folder *evaluate.Folder, path string) error {
	if path == "-" {
		return folder.With(ctx, func(s *store.Store) error { return labels.Export(a.stdout, s) })
	}
	kept, err := store.Get(ctx, folder.Folder, func(s *store.Store) (int, error) { return labels.ExportTo(path, s) })
	if kept > 0 {
		a.note("%s keeps its %s on calls that have none here", path, human.Count(kept, "label"))
	}
	return err
}
