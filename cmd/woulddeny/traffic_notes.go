package main

import (
	"slices"

	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// mostTold is how many files get lines of their own. An agent's folder has a transcript for every session, so more
// than that are summed up by kind.
const mostTold = 10

// fileNotes tells what was found in the files.
type fileNotes struct {
	app           *app
	files, unread int
	// kinds has the sums, in the order in which each kind first came.
	kinds []*filesOfAKind
	// rejects counts the rejected records that have been told.
	rejects int
}

type filesOfAKind struct {
	files int
	sum   record.Source
}

func (n *fileNotes) add(source record.Source) {
	const mostRejects = 10
	if n.files <= mostTold {
		n.rejects = 0
	}
	for _, reject := range source.Rejects[:min(mostRejects-n.rejects, len(source.Rejects))] {
		n.app.note("%s:%d: rejected: %s", source.Name, reject.Line, reject.Reason)
		n.rejects++
	}
	if n.files <= mostTold {
		n.describe(source.Name, source)
		return
	}

	n.sumUp(source)
	n.unread--
	if n.unread > 0 {
		return
	}
	for _, kind := range n.kinds {
		name := kind.sum.Name
		if kind.files > 1 {
			name = human.Count(kind.files, "file")
		}
		n.describe(name, kind.sum)
	}
}

func (n *fileNotes) sumUp(source record.Source) {
	at := slices.IndexFunc(n.kinds, func(kind *filesOfAKind) bool {
		return kind.sum.Format == source.Format && kind.sum.Skipped == source.Skipped
	})
	if at < 0 {
		n.kinds = append(n.kinds, &filesOfAKind{files: 1, sum: source})
		return
	}
	n.kinds[at].files++
	n.kinds[at].sum.Add(source)
}

func (n *fileNotes) describe(name string, source record.Source) {
	if source.Skipped != "" {
		n.app.note("%s: skipped, it looks like %s", name, source.Skipped)
		return
	}
	for _, line := range formats.Summary(source) {
		n.app.note("%s: %s", name, line)
	}
}
