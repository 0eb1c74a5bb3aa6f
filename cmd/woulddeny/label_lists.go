package main

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

func (a *app) listGroups(v *review.Review) {
	rows := [][]string{{"GROUP", "UNREVIEWED", "CALLS", "RULE", "TOOL", "REASON", "PATH", "SHAPE", "NOTE"}}
	groups, _ := v.Groups(50)
	for _, g := range groups {
		rule := cmp.Or(g.Rule, "(allowed)")
		if g.Asked {
			rule = "(asks) " + rule
		}
		rows = append(rows, []string{
			g.ID, human.Int(g.Unreviewed), human.Int(g.Calls), human.Printable(rule),
			human.Clip(g.Tool, 32), human.Clip(g.Reason, 40), human.Clip(g.Path, 24), g.Shape,
			human.Printable(strings.Join(g.Apart, "; ")),
		})
	}
	a.table(rows)
}

// listCallsOfGroup first draws a sample, if it is given a size. While a sample is open, it lists what that waits for.
func (a *app) listCallsOfGroup(ctx context.Context, v *review.Review, f labelFlags) error {
	if f.sample != 0 {
		if err := v.Draw(ctx, f.Group, f.Source, f.sample); err != nil {
			return err
		}
	}
	calls, err := v.Awaited(ctx, f.Group)
	if err == nil && len(calls) == 0 {
		var page review.Page
		page, err = v.Calls(ctx, f.Group, "", 0, 20)
		calls = page.Calls
	}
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

func (a *app) listSteps(ctx context.Context, v *review.Review) error {
	steps, err := v.Steps(ctx, store.WhichSteps{Most: math.MaxInt32})
	if err != nil {
		return err
	}
	rows := [][]string{{"STEP", "TIME", "BY", "WHAT"}}
	for _, step := range steps {
		when := ""
		if !step.Time.IsZero() {
			when = step.Time.UTC().Format(time.RFC3339)
		}
		rows = append(rows, []string{
			strconv.FormatInt(step.Number, 10), when, human.Clip(step.Source, 32), human.Printable(step.String()),
		})
	}
	a.table(rows)
	return nil
}
