package main

import (
	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// mostAlike is how many files of one kind get a line each. An agent's folder has a transcript for every session.
const mostAlike = 10

// fileNotes tells what was found in each file, and sums up those that would only say the same again.
type fileNotes struct {
	app    *app
	unread int
	seen   map[fileKind]int
	// untoldFiles and untoldCalls count what has had no line.
	untoldFiles, untoldCalls int64
}

type fileKind struct {
	format, skipped string
	hasCalls        bool
}

func (n *fileNotes) add(source record.Source) {
	kind := fileKind{format: source.Format, skipped: source.Skipped, hasCalls: source.Calls > 0}
	n.seen[kind]++
	if n.seen[kind] <= mostAlike || source.HasGaps() || len(formats.Summary(source)) > 1 {
		n.app.describe(source)
	} else {
		n.untoldFiles++
		n.untoldCalls += source.Calls
	}
	n.unread--
	if n.unread == 0 && n.untoldFiles > 0 {
		n.app.note("and %s like those, with %s",
			human.Count(n.untoldFiles, "more file"), human.Count(n.untoldCalls, "call"))
	}
}

func (a *app) describe(source record.Source) {
	const mostShown = 10
	if source.Skipped != "" {
		a.note("%s: skipped, it looks like %s", source.Name, source.Skipped)
		return
	}
	for _, reject := range source.Rejects[:min(mostShown, len(source.Rejects))] {
		a.note("%s:%d: rejected: %s", source.Name, reject.Line, reject.Reason)
	}
	for _, line := range formats.Summary(source) {
		a.note("%s: %s", source.Name, line)
	}
}
