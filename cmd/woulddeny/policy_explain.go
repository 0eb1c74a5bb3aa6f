package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func (a *app) explainCommand(settings *engine.Settings) *cobra.Command {
	var (
		id, mode, tool, arguments, cwd string
		reveal                         bool
	)
	cmd := &cobra.Command{
		Use:   "explain POLICY [CALL | TRAFFIC]",
		Short: "Show what each rule makes of one call",
		Example: `  woulddeny policy explain p.yaml --tool send --arguments '{"to": "a@example.com"}'
  woulddeny policy explain .claude/settings.json --tool Bash --arguments '{"command": "git push"}'
  woulddeny policy explain p.yaml calls.jsonl --id c42`,
		Args: cobra.RangeArgs(1, 2),
		RunE: onPolicy(settings, func(cmd *cobra.Command, p *policy.Policy, rest []string) error {
			mode, err := hint.OneOf("mode", mode, "OBSERVE", "MONITOR", "ENFORCE")
			if err != nil {
				return err
			}
			source := "-"
			if tool != "" {
				source = fmt.Sprintf(`{"tool":%s,"arguments":%s}`, toolcall.Text(tool), arguments)
			} else if len(rest) > 0 && rest[0] != "" {
				source = rest[0]
			}
			call, err := a.oneCall(cmd.Context(), source, id)
			if err != nil {
				return err
			}
			if cwd != "" || tool != "" {
				if call.Cwd, err = filepath.Abs(cwd); err != nil {
					return err
				}
			}
			a.warnOfHooks(*settings)
			options := policy.ExplainOptions{Mode: toolcall.Mode(mode), Reveal: reveal}
			if p.Needs().History && call.Session != "" && source != "-" && !strings.HasPrefix(source, "{") {
				if options.Earlier, err = callsBefore(cmd.Context(), source, call); err != nil {
					return err
				}
			}
			for _, line := range p.Explain(call, options) {
				a.say("%s", line)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&tool, "tool", "", "the call's tool `name`")
	cmd.Flags().StringVar(&arguments, "arguments", "{}", "the call's arguments, as `JSON`")
	cmd.Flags().StringVar(&cwd, "cwd", "", "the `folder` in which the call is made (default with --tool: this one)")
	cmd.Flags().StringVar(&id, "id", "", "the `id` of the call in TRAFFIC")
	cmd.Flags().StringVar(&mode, "mode", "enforce", "observe, monitor or enforce")
	revealFlag(cmd, &reveal)
	hooksFlag(cmd, settings)
	return ownSettings(cmd, "tool", "mode")
}

// oneCall reads a call record given as such, or the one call of a file that has the id.
func (a *app) oneCall(ctx context.Context, source, id string) (toolcall.Call, error) {
	if strings.HasPrefix(source, "{") {
		return toolcall.Parse(source)
	}
	traffic, err := capture.Open([]string{source}, capture.Options{Stdin: a.stdin})
	if err != nil {
		return toolcall.Call{}, err
	}
	var call toolcall.Call
	found := 0
	_, err = traffic.Records(ctx, func(r *record.Record) error {
		if id == "" || r.ID == id {
			call = r.Call
			found++
		}
		return nil
	})
	if err == nil && found != 1 {
		err = fmt.Errorf("%s has %s that fit; pick one with --id, or give --tool and --arguments",
			source, human.Count(found, "call"))
	}
	return call, err
}

// callsBefore reads a file again, for the calls that come before one in its session.
func callsBefore(ctx context.Context, file string, call toolcall.Call) (earlier []toolcall.Call, err error) {
	traffic, err := capture.Open([]string{file}, capture.Options{})
	if err != nil {
		return nil, err
	}
	reached := false
	_, err = traffic.Records(ctx, func(r *record.Record) error {
		if r.Session == call.Session && !reached {
			if reached = r.ID == call.ID; !reached {
				earlier = append(earlier, r.Call)
			}
		}
		return nil
	})
	return earlier, err
}
