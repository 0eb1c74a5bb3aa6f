package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/junit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
)

func (a *app) testCommand(settings *engine.Settings) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "test POLICY CASES",
		Short:   "Run test cases against a policy; exit 1 if one fails",
		Example: "  woulddeny policy test policy.yaml cases.yaml",
		Args:    cobra.ExactArgs(2),
		RunE: onPolicy(settings, func(_ *cobra.Command, p *policy.Policy, rest []string) error {
			results, casesErr := p.Test(rest[0])
			format, formatErr := hint.OneOf("format", format, "text", "junit")
			if err := errors.Join(casesErr, formatErr); err != nil {
				return err
			}
			if format == "text" {
				a.showCases(results)
			} else if err := junit.Write(a.stdout, junitCases(p, results)); err != nil {
				return err
			}
			if slices.ContainsFunc(results, caseFailed) {
				return exitCode(1)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&format, "format", "text", "text or junit")
	return ownSettings(cmd, "format")
}

func caseFailed(result policy.CaseResult) bool { return len(result.Problems) > 0 }

func firstProblem(result policy.CaseResult) string { return result.Place + ": " + result.Problems[0] }

func (a *app) showCases(results []policy.CaseResult) {
	passed := 0
	for _, result := range results {
		if caseFailed(result) {
			a.say("FAIL %s", result.Name)
			a.say("     %s", firstProblem(result))
		} else {
			passed++
		}
	}
	a.say("%d of %s passed", passed, human.Count(len(results), "case"))
}

func junitCases(p *policy.Policy, results []policy.CaseResult) []junit.Case {
	const mostProblems = 10
	var all []junit.Case
	for _, result := range results {
		c := junit.Case{Name: result.Name, Class: p.Name()}
		if caseFailed(result) {
			shown := result.Problems[:min(mostProblems, len(result.Problems))]
			c.Failure = &junit.Note{Message: firstProblem(result), Text: strings.Join(shown, "\n")}
		}
		all = append(all, c)
	}
	return all
}
