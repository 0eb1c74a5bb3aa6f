package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/evidence"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/when"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/replay"
	"github.com/woulddeny/woulddeny/replay/plan"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func planFlags(cmd *cobra.Command, plan *plan.Plan) {
	flags := cmd.Flags()
	flags.StringArrayVar(&plan.Candidates, "candidate", nil,
		"a `policy` to judge: a file, a folder, several joined by commas, or exec:COMMAND (repeat for more candidates)")
	agentFlags(cmd, &plan.Settings)
	flags.DurationVar(&plan.EngineTimeout, "engine-timeout", time.Minute,
		"how long an external engine may take over a batch of calls")
	flags.StringVar(&plan.Baseline, "baseline", "",
		"the `policy` to compare with, or \"recorded\" for the live decisions (default: allow everything)")
	flags.StringVar(&plan.Deployed, "deployed", "",
		"the `policy` that made the live decisions, to test the replay against them (default: the baseline)")
	flags.StringVar(&plan.Thresholds, "thresholds", "",
		"a thresholds `file`, or a preset: staging (default), coding (default for permission files), "+
			"protect, canary, production")
	flags.StringVar(&plan.Prices, "prices", "",
		"a `file` of models' prices in LiteLLM's format, to show costs in dollars")
	flags.BoolVar(&plan.Drills, "drills", false, "also try synthetic attacks, made from this traffic")
	flags.StringSliceVar(&plan.Accept, "accept", nil,
		"the `id` of a finding that is intended (repeatable)")
	keepPayloadsFlag(flags, &plan.WithoutPayloads)
	flags.StringVar(&plan.Mode, "mode", "monitor", "monitor (with ENFORCE projected beside it) or enforce")
}

type checkFlags struct {
	plan             plan.Plan
	reading          capture.Options
	out              output
	labels, evidence []string
	since, until     string
}

func (a *app) checkCommand() *cobra.Command {
	f := new(checkFlags)
	cmd := &cobra.Command{
		Use:   "check [TRAFFIC…] --candidate POLICY",
		Short: "Replay traffic through policies and give a verdict",
		Long: `Replay traffic through policies and give a verdict.

With files, folders or - it judges exactly those, and stores them. With none it judges the stored traffic.
Exit codes: 0 go, 1 no-go, 2 error, 3 inconclusive.`,
		Example: `  woulddeny check calls.jsonl --baseline current.yaml --candidate new.yaml
  woulddeny check ~/.claude/projects --baseline old-settings.json --candidate .claude/settings.json
  woulddeny check --since 7d --candidate new.yaml --thresholds canary -o report.json`,
		PreRun: collectLessOften,
		RunE:   func(cmd *cobra.Command, args []string) error { return a.check(cmd, f, args) },
	}
	planFlags(cmd, &f.plan)
	hooksFlag(cmd, &f.plan.Settings)
	trafficFlags(cmd, &f.reading)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.labels, "labels", nil, "a `file` of labels: CSV, JSON Lines or YAML (repeatable)")
	flags.StringArrayVar(&f.evidence, "evidence", nil,
		"JSON results of contract or mirror; the worst verdict of these `files` counts too")
	flags.StringVar(&f.since, "since", "", "count calls from this `time` or age on, as in 2026-07-28 or 7d")
	flags.StringVar(&f.until, "until", "", "count calls before this `time` or age")
	flags.StringSliceVar(&f.plan.Filter.Tools, "tool", nil, "count only tools that match this `pattern` (repeatable)")
	flags.StringSliceVar(&f.plan.Filter.Agents, "agent", nil,
		"count only agents that match this `pattern` (repeatable)")
	f.out.flags(cmd)
	a.natsFlags(flags)
	return cmd
}

func (a *app) check(cmd *cobra.Command, f *checkFlags, args []string) error {
	f.evidence, args = gatherEvidence(f.evidence, args)
	f.plan.Command = commandLine(cmd, args, "baseline", "candidate", "deployed", "thresholds", "labels", "evidence",
		"mode", "since", "until", "tool", "agent", "from", "map", "home", "approval-policy", "query", "adapter",
		"drills", "accept",
		"prices")
	inputs := slices.Concat(args, f.plan.Candidates, f.evidence, f.labels,
		[]string{f.plan.Baseline, f.plan.Thresholds, f.plan.Prices})

	// Every input is tried, so that one attempt shows all the mistakes.
	r, planErr := f.loadRun()
	if planErr == nil {
		inputs = append(inputs, r.PolicyFiles()...)
	}
	traffic, trafficErr := a.openTraffic(cmd, args, f.reading)
	entries, labelsErr := labels.Load(f.labels...)
	err := errors.Join(planErr, refusePolicyAsTraffic(args), trafficErr, f.out.check(inputs...),
		refuseLabelsAsTraffic(f.labels, args, f.reading), labelsErr)
	if err != nil {
		return err
	}
	if len(f.evidence) > 0 {
		blockOnEmptyFiles(r, traffic, args)
	}

	a.warnOfHooks(f.plan.Settings)
	return a.withData(cmd, len(args) > 0, func(folder *evaluate.Folder) error {
		if r.WithoutPayloads {
			if err := a.dropPayloads(cmd.Context(), folder); err != nil {
				return err
			}
		}
		result, err := replay.NewPipeline(folder, a.nats).Check(cmd.Context(), r, traffic, entries, f.out.reveal)
		a.meter.Clear()
		if err != nil {
			return err
		}
		if err := f.out.write(a, result); err != nil {
			return err
		}
		return exitFor(result.Verdict)
	})
}

func (f *checkFlags) loadRun() (*run.Run, error) {
	var sinceErr, untilErr error
	f.plan.Filter.Since, sinceErr = when.Ago(f.since, time.Now())
	f.plan.Filter.Until, untilErr = when.Ago(f.until, time.Now())
	r, planErr := f.plan.Run()
	outcomes, evidenceErr := evidence.Load(f.evidence)
	if err := errors.Join(sinceErr, untilErr, planErr, evidenceErr); err != nil {
		return nil, err
	}
	r.Evidence = outcomes
	return r, nil
}

// refusePolicyAsTraffic catches "--candidate rules/*.rules", of which the shell gives the flag only the first file.
func refusePolicyAsTraffic(traffic []string) error {
	for _, path := range traffic {
		info, err := os.Stat(path)
		if language := policy.LanguageOfFile(path); language != "" && err == nil && !info.IsDir() {
			return fmt.Errorf("%s is a %s policy file, not traffic; "+
				"join one policy's files with commas, or name their folder", path, language)
		}
	}
	return nil
}

// gatherEvidence splits lists, and takes over the arguments that are evidence: in "--evidence a.json b.json",
// b.json arrives as an argument.
func gatherEvidence(flagged, args []string) (files, traffic []string) {
	if len(flagged) == 0 {
		return nil, args
	}
	files = strings.Split(strings.Join(flagged, ","), ",")
	for _, path := range args {
		if evidence.Is(path) {
			files = append(files, path)
		} else {
			traffic = append(traffic, path)
		}
	}
	return files, traffic
}

// blockOnEmptyFiles rules out go if a named file has no calls. Beside --evidence, it may be evidence that is damaged.
func blockOnEmptyFiles(r *run.Run, traffic *capture.Traffic, named []string) {
	tell := traffic.OnSource
	traffic.OnSource = func(source record.Source) {
		tell(source)
		if source.Calls == 0 && slices.Contains(named, source.Name) {
			r.Blockers = append(r.Blockers, source.Name+" holds neither calls nor the result of a contract or a mirror")
		}
	}
}
