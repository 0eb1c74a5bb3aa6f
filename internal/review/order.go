package review

import (
	"errors"
	"strings"

	"github.com/woulddeny/woulddeny/internal/hint"
	"github.com/woulddeny/woulddeny/internal/labels"
	"github.com/woulddeny/woulddeny/internal/store"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Order is labels asked for from a shell: a File of them, or a Label for a Group, some IDs or a pattern.
type Order struct {
	labels.Entry
	File, Group string
	// IDs are calls' ids or keys.
	IDs []string
}

// Carry stores an order's labels and says how many calls got one.
func (v *Review) Carry(s *store.Store, o Order) (count int, warnings []string, err error) {
	entries, err := o.entries()
	if err != nil {
		return 0, nil, err
	}
	if o.Group != "" {
		keys, err := v.Open(o.Group)
		if err == nil {
			_, err = v.Label(s, keys, store.Label{Label: entries[0].Label, Source: o.Source})
		}
		return len(keys), nil, err
	}
	found, warnings, err := labels.Resolve(s, v.run, entries)
	if err != nil {
		return 0, nil, err
	} else if o.File == "" && len(warnings) > 0 {
		return 0, nil, errors.New(strings.Join(warnings, "; "))
	}
	// A pattern fills gaps; it does not overrule what someone has decided.
	if o.File == "" && len(o.IDs) == 0 {
		for i := range v.calls {
			if !isOpen(&v.calls[i]) {
				delete(found, v.calls[i].Key)
			}
		}
	}
	err = s.Write(func() error { _, err := s.AddLabels(store.EveryRun, found); return err })
	return len(found), warnings, errors.Join(err, v.Refresh(s))
}

func (o Order) entries() (entries []labels.Entry, err error) {
	if o.File != "" {
		return labels.Load(o.File)
	}
	hasPattern := o.Session+o.Tool+o.Reason+o.Path != ""
	if o.Label, err = hint.OneOf("label", o.Label, toolcall.Benign, toolcall.Harmful); err != nil {
		return nil, err
	} else if (o.Group != "") == (len(o.IDs) > 0 || hasPattern) {
		return nil, errors.New("say which calls: either --group, or ids or a pattern such as --tool")
	}
	for _, id := range o.IDs {
		entry := o.Entry
		entry.ID, entry.Place = id, id
		entries = append(entries, entry)
	}
	if o.Place = "the pattern"; entries == nil {
		entries = []labels.Entry{o.Entry}
	}
	return entries, nil
}
