package review

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Label stores an order's labels for every run.
func (v *Review) Label(ctx context.Context, order Order) (receipt Receipt, err error) {
	if order, err = checked(order); err != nil {
		return receipt, err
	}
	err = v.change(ctx, func(s *store.Store) error {
		found, warnings, err := v.resolve(s, order)
		if err != nil {
			return err
		}
		receipt.Calls, receipt.Warnings = len(found), warnings
		receipt.Step, err = s.GiveLabels(v.run, order.Source, found)
		return err
	})
	return receipt, err
}

// checked refuses an order that says its calls in two ways or in none, and spells its label as the store does.
func checked(o Order) (_ Order, err error) {
	switch {
	case o.File != "" && (o.Group != "" || o.HasPattern()):
		return o, errors.New("an imported file says itself which calls it labels; leave out --group and patterns")
	case o.Relabel && o.Group == "":
		return o, errors.New("--relabel takes --group; an id or a key replaces a call's label without it")
	case o.File != "":
		return o, nil
	case len(o.IDs) > 0 && o.Reason+o.Path != "":
		return o, errors.New("only --session and --tool can narrow an id")
	}
	if o.Label, err = hint.OneOf("label", o.Label, toolcall.Benign, toolcall.Harmful); err != nil {
		return o, err
	}
	byPlace, byName := o.Group != "" || o.Key != "", len(o.IDs) > 0 || o.HasPattern()
	if byPlace == byName {
		return o, errors.New("say which calls: either --group, or ids or a pattern such as --tool")
	}
	return o, nil
}

// resolve finds the calls that an order means, by key.
func (v *Review) resolve(s *store.Store, o Order) (map[int64]store.Label, []string, error) {
	label := store.Label{Label: o.Label, Source: o.Source}
	switch {
	case o.File != "":
		entries, err := labels.Load(o.File)
		if err != nil {
			return nil, nil, err
		}
		// With any subject, the file means what it means to check.
		found, _, warnings, err := labels.Resolve(s, v.run, labels.AnySubject, entries)
		return found, warnings, err
	case o.Key != "":
		key, err := labels.ParseKey(o.Key)
		return map[int64]store.Label{key: label}, nil, err
	case o.Group != "":
		found, err := v.wholeGroup(o, label)
		return found, nil, err
	}
	found, _, warnings, err := labels.Resolve(s, v.run, v.subject, entriesOf(o))
	if err == nil && len(warnings) > 0 {
		err = errors.New(strings.Join(warnings, "; "))
	}
	return found, nil, err
}

func (v *Review) wholeGroup(o Order, label store.Label) (map[int64]store.Label, error) {
	g, err := v.find(o.Group)
	switch {
	case err != nil:
		return nil, err
	case o.Seen == "":
	case o.Seen != g.Seen:
		return nil, errors.New("the group has changed since the page showed it, so nothing was labelled; look again")
	case g.Awaited > 0 && !o.Relabel:
		return nil, errors.New("a sample of this group is open, so nothing was labelled; " +
			"label the drawn calls, or undo the draw")
	}
	replaced := ""
	if o.Relabel {
		replaced = opposite(o.Label)
	}
	keys := v.labelled(g, replaced)
	switch {
	case len(keys) > 0:
	case o.Relabel:
		return nil, fmt.Errorf("no call of the group is labelled %s", replaced)
	default:
		return nil, errors.New("every call of the group has a label; add --relabel to change those that differ")
	}
	all := make(map[int64]store.Label, len(keys))
	for _, key := range keys {
		all[key] = label
	}
	return all, nil
}

func opposite(label string) string {
	if label == toolcall.Benign {
		return toolcall.Harmful
	}
	return toolcall.Benign
}

// entriesOf words an order's ids, or else its pattern, as a labels file would.
func entriesOf(o Order) []labels.Entry {
	entry := labels.Entry{
		Session: o.Session, Tool: o.Tool, Reason: o.Reason, Path: o.Path,
		Label: o.Label, Source: o.Source, Place: "the pattern",
	}
	if len(o.IDs) == 0 {
		return []labels.Entry{entry}
	}
	var entries []labels.Entry
	for _, id := range o.IDs {
		entry.ID, entry.Place = id, id
		entries = append(entries, entry)
	}
	return entries
}

// labelled lists the keys of a group's calls that have that label, or with "" none.
func (v *Review) labelled(g *group, label string) (keys []int64) {
	for _, i := range g.members {
		if c := &v.calls[i]; c.Label.Name() == label {
			keys = append(keys, c.Key)
		}
	}
	return keys
}

// Draw takes a random sample of a group's unlabelled calls.
func (v *Review) Draw(ctx context.Context, groupID, source string, size int) error {
	g, err := v.find(groupID)
	if err != nil {
		return err
	}
	keys := v.labelled(g, "")
	switch {
	case len(g.members) < len(g.all):
		return errors.New("a sample speaks for a whole group; clear the filters first")
	case v.run.Live:
		return errors.New("a live run's calls keep changing, so it cannot be sampled; " +
			"run `woulddeny check` on the stored traffic and review that")
	case slices.ContainsFunc(keys, func(key int64) bool { return v.awaited[key] }):
		return errors.New("label the calls that are already drawn first, or undo that draw")
	case size < 1 || size >= len(keys):
		return fmt.Errorf("a sample is from 1 to fewer than the group's %d unlabelled calls", len(keys))
	}
	rand.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return v.change(ctx, func(s *store.Store) error { return s.AddSample(v.run, source, keys, size) })
}
