package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// group makes a command that only holds others, and fails on an unknown one.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

func (a *app) policyCommand() *cobra.Command {
	settings := new(engine.Settings)
	readers := []*cobra.Command{a.lintCommand(settings), a.testCommand(settings), a.explainCommand(settings)}
	for _, cmd := range readers {
		agentFlags(cmd, settings)
	}
	cmd := group("policy", "Lint, test, explain or export a policy", append(readers, a.exportCommand(settings))...)
	cmd.Example = "  woulddeny policy lint policy.yaml"
	cmd.Long = `Lint, test, explain or export a policy.

A POLICY is woulddeny's own rules, Claude Code's settings, Codex's .rules, Gemini CLI's .toml, Rego or Cedar.
Name its file or its folder, or join several with commas.`
	return cmd
}

// agentFlags say what a coding agent or a gateway knows beside its policy's files.
func agentFlags(cmd *cobra.Command, settings *engine.Settings) {
	flags := cmd.Flags()
	flags.StringVar(&settings.Home, "home", "",
		"the `folder` that ~ stands for in a rule, where a call's cwd is in no home folder (default: yours)")
	flags.StringVar(&settings.ApprovalPolicy, "approval-policy", "",
		"Codex's approval `policy` for all calls: on-request, untrusted or never (default: as recorded)")
	flags.StringVar(&settings.Query, "query", "",
		"the Rego `rule` that decides, as in data.gate.allow "+
			"(default: the log's path, an entrypoint, or allow and deny)")
	flags.StringVar(&settings.Adapter, "adapter", "",
		"give a Rego policy its gateway's input: a .rego `file`, agt, agt-action, contextforge, envoy or vercel")
}

// hooksFlag belongs only on commands that end, and that a person starts.
func hooksFlag(cmd *cobra.Command, settings *engine.Settings) {
	cmd.Flags().BoolVar(&settings.MayRunHooks, "run-hooks", false,
		"run Claude Code's PreToolUse command hooks on the calls; this runs the policy's code as you, with no sandbox")
}

func (a *app) warnOfHooks(settings engine.Settings) {
	if settings.MayRunHooks {
		a.note("--run-hooks runs the policies' code: their PreToolUse commands start as you, with no sandbox, " +
			"and read the calls unmasked")
	}
}

// onPolicy loads the policy that the first argument names.
func onPolicy(
	settings *engine.Settings, do func(cmd *cobra.Command, p *policy.Policy, rest []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		p, err := policy.Load(args[0], policy.WithSettings(*settings))
		if err != nil {
			return err
		}
		return do(cmd, p, args[1:])
	}
}

func (a *app) lintCommand(settings *engine.Settings) *cobra.Command {
	var strict, reveal bool
	cmd := &cobra.Command{
		Use:     "lint POLICY",
		Short:   "Find mistakes and surprises in a policy",
		Example: "  woulddeny policy lint .claude/settings.json",
		Args:    cobra.ExactArgs(1),
		RunE: onPolicy(settings, func(_ *cobra.Command, p *policy.Policy, _ []string) error {
			problems, masker := p.Lint(), mask.Unless(reveal)
			for _, problem := range problems {
				problem.Rule, problem.Message = masker.Text(problem.Rule), masker.Text(problem.Message)
				a.say("%s", problem.String())
			}
			a.say("%s is valid: %s, %s, digest %s",
				p.Name(), extentOf(p), human.Count(len(problems), "warning"), p.Digest())
			if strict && len(problems) > 0 {
				return exitCode(1)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 on a warning")
	revealFlag(cmd, &reveal)
	return cmd
}

// extentOf shows how a policy was understood, as in "12 Codex rules in 2 files".
func extentOf(p *policy.Policy) string {
	extent := human.Count(len(p.Rules()), strings.TrimSpace(p.Terms().Language+" rule"))
	if files := len(p.Sources()); files > 1 {
		extent += " in " + human.Count(files, "file")
	}
	return extent
}

func (a *app) exportCommand(settings *engine.Settings) *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:     "export POLICY --to ag2",
		Short:   "Print the Python that enforces a policy with AG2's TealTiger",
		Example: "  woulddeny policy export policy.yaml --to ag2",
		Args:    cobra.ExactArgs(1),
		RunE: onPolicy(settings, func(_ *cobra.Command, p *policy.Policy, _ []string) error {
			code, err := p.Export(to)
			if err != nil {
				return err
			}
			_, err = io.WriteString(a.stdout, code)
			return err
		}),
	}
	cmd.Flags().StringVar(&to, "to", "ag2", "the enforcer")
	return cmd
}
