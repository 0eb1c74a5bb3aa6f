package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/draft/learn"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

type learnFlags struct {
	learn.Options
	reading         capture.Options
	file, to, level string
	force           bool
}

func (a *app) learnCommand() *cobra.Command {
	f := new(learnFlags)
	cmd := &cobra.Command{
		Use:   "learn TRAFFIC… -o FILE",
		Short: "Write the tightest policy that new traffic of the same kind would pass",
		Long: `Write the tightest policy that new traffic of the same kind would pass.

It says where destinations and other values may come from, and lists tools, values and ranges that are closed.
With --to it writes a coding agent's permissions instead, to remove prompts.`,
		Example: `  woulddeny learn calls.jsonl -o learned.yaml
  woulddeny learn ~/.claude/projects --to claude-code -o learned-settings.json`,
		Args:   cobra.MinimumNArgs(1),
		PreRun: collectLessOften,
		RunE:   func(cmd *cobra.Command, args []string) error { return a.learn(cmd, f, args) },
	}
	trafficFlags(cmd, &f.reading)
	agentFlags(cmd, &f.Settings)
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "output", "o", "", "the policy `file` to write")
	flags.StringVar(&f.to, "to", "", "write the permissions of this `agent`: claude-code or codex")
	flags.StringVar(&f.level, "level", "default", "strict, default or loose")
	flags.BoolVar(&f.Ask, "ask", false, "have the rules ask a person where they would deny")
	flags.BoolVar(&f.force, "force", false, "overwrite an existing file")
	return ownSettings(cmd, "output", "to", "level", "ask", "force")
}

func (f *learnFlags) learner(traffic []string) (learn.Learner, error) {
	if f.file == "" {
		return nil, errors.New("name the policy to write, as in -o learned.yaml")
	}
	if _, err := os.Stat(f.file); err == nil && (!f.force || slices.Contains(traffic, f.file)) {
		return nil, fmt.Errorf("%s exists; name another file, or give --force to replace a policy", f.file)
	}
	var names []string
	for _, level := range learn.Levels {
		names = append(names, level.Name)
	}
	level, err := hint.OneOf("level", f.level, names...)
	if err != nil {
		return nil, err
	}
	f.Level = learn.Levels[slices.Index(names, level)]
	if f.to == "" {
		return learn.Rules(f.Options), nil
	}
	return learn.Permissions(f.to, f.Options)
}

func (a *app) learn(cmd *cobra.Command, f *learnFlags, args []string) error {
	learner, err := f.learner(args)
	if err != nil {
		return err
	}
	harm, err := a.storedHarm(cmd)
	if err != nil {
		return err
	}
	_, err = a.readRecords(cmd, args, f.reading, func(r *record.Record) error {
		if harm.Marks(r) {
			r.Label = toolcall.Harmful
		}
		return learner.Add(r)
	})
	if err != nil {
		return err
	}
	result, err := learner.Finish()
	if err != nil {
		return err
	}
	if err := os.WriteFile(f.file, []byte(result.Text), 0o644); err != nil {
		return err
	}
	for _, note := range result.Notes {
		a.say("%s", note)
	}
	next := slices.Concat([]string{"woulddeny", "check"}, args, flagWords(cmd, "from", "map", "home"))
	if result.ApprovalPolicy != "" {
		next = append(next, "--approval-policy", result.ApprovalPolicy)
	}
	if result.Baseline.File != "" {
		baseline, err := writeBaseline(f.file, result.Baseline)
		if err != nil {
			return err
		}
		a.say("%s has no rules and is only there to compare with. Give your own file as --baseline if you have one.",
			baseline)
		next = append(next, "--baseline", baseline)
	}
	next = append(next, "--candidate", f.file, "--drills")
	a.say("Wrote %s. To see what it breaks and stops:", f.file)
	a.say("  %s", human.ShellWords(next))
	return nil
}

// storedHarm finds the calls that were labelled harmful in the data folder, if there is one.
func (a *app) storedHarm(cmd *cobra.Command) (*labels.Harm, error) {
	harm := labels.NewHarm(nil)
	if !store.Exists(a.data) {
		return harm, nil
	}
	folder, err := evaluate.OpenExisting(cmd.Context(), a.data, cmd.Name())
	if err != nil {
		return nil, err
	}
	err = folder.With(cmd.Context(), func(s *store.Store) error {
		return harm.Suspects(s, func(r *record.Record) {
			if r.Label == toolcall.Harmful {
				harm.Add(r.Key)
			}
		})
	})
	return harm, errors.Join(err, folder.Close())
}

// writeBaseline puts a file beside the learned one, under a name that no other text has.
func writeBaseline(learned string, baseline engine.Source) (string, error) {
	name := baseline.File
	for n := 2; ; n++ {
		path := filepath.Join(filepath.Dir(learned), name)
		text, err := os.ReadFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return path, writeNewPolicy(path, baseline.Text)
		case err != nil || string(text) == baseline.Text:
			return path, err
		}
		name = fmt.Sprintf("%d-%s", n, baseline.File)
	}
}
