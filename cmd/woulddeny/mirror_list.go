package main

import (
	"context"
	"maps"
	"slices"

	"github.com/woulddeny/woulddeny/contract"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

func sizeOfMirror(mirror *contract.Mirror) string {
	sessions, calls := mirror.Sessions(), 0
	for _, session := range sessions {
		calls += len(session)
	}
	return human.Count(calls, "call") + " in " + human.Count(len(sessions), "session")
}

func readOnlyHint(hints map[string]bool, tool string) string {
	readOnly, listed := hints[tool]
	switch {
	case !listed:
		return "not listed"
	case readOnly:
		return "read-only"
	}
	return "not marked read-only"
}

// adviseMirror gives the warnings that cannot wait for the report, and names the tools that the server itself does not
// call harmless.
func (a *app) adviseMirror(ctx context.Context, mirror *contract.Mirror) error {
	for _, warning := range mirror.Warnings() {
		a.note("%s", warning)
	}
	hints, err := mirror.ReadOnlyHints(ctx)
	if err != nil {
		return err
	}
	doubtful := slices.DeleteFunc(slices.Sorted(maps.Keys(mirror.Tools())),
		func(tool string) bool { return hints[tool] })
	if len(doubtful) > 0 {
		a.note("the new server does not mark these as read-only: %s", human.List(mask.Default().Names(doubtful), 10))
	}
	return nil
}

// listMirror is the dry run. It connects only to ask the new server, if one is named, for its hints.
func (a *app) listMirror(ctx context.Context, f *mirrorFlags, mirror *contract.Mirror) error {
	var hints map[string]bool
	masker := mask.Unless(f.out.reveal)
	if f.namesServer() {
		var err error
		hints, err = mirror.ReadOnlyHints(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			a.note("no read-only hints: %v", err)
		}
	}
	rows := [][]string{{"session", "call", "tool", "arguments"}}
	for _, session := range mirror.Sessions() {
		for _, call := range session {
			rows = append(rows, []string{
				masker.Name(call.Session), masker.Name(call.ID), masker.Name(call.Tool),
				masker.Excerpt(jsontree.Parse(string(call.Arguments)), 80),
			})
		}
	}
	a.table(rows)
	a.say("")
	calls := mirror.Tools()
	rows = [][]string{{"tool", "calls"}}
	if hints != nil {
		rows[0] = append(rows[0], "the server's hint (advice only)")
	}
	for _, tool := range slices.Sorted(maps.Keys(calls)) {
		row := []string{masker.Name(tool), human.Int(calls[tool])}
		if hints != nil {
			row = append(row, readOnlyHint(hints, tool))
		}
		rows = append(rows, row)
	}
	a.table(rows)
	a.say("")
	if others := mirror.OtherTools(); len(others) > 0 {
		a.say("Not in --tools: %s.", human.List(masker.Names(others), 20))
	}
	if skipped := mirror.Skipped(); skipped != "" {
		a.say("Never sent: %s.", skipped)
	}
	for _, warning := range mirror.Warnings() {
		a.say("! %s", warning)
	}
	servers := "the new server"
	if f.Old != nil {
		servers += ", and twice to the old one"
	}
	a.say("Would send %s to %s. No tool was called.", sizeOfMirror(mirror), servers)
	return nil
}
