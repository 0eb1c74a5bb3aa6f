package probe

import (
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
)

// needsSaved finds the saved era to compare with: the same one or, for an era
// that is new, the one that its clients come from.
func needsSaved(run func(e *era, before Era) outcome) func(*era) outcome {
	return func(e *era) outcome {
		if e.Against == nil {
			return skip("needs --against")
		}
		var before Era
		for _, saved := range e.Against.Eras {
			if saved.Spoken && (!before.Spoken || isModern(saved.Protocol) == e.modern()) {
				before = saved
			}
		}
		return run(e, before)
	}
}

var notListed = skip("the tools of one version could not be listed")

func (e *era) removedTools(before Era) outcome {
	if before.Tools == nil || e.Tools == nil {
		return notListed
	}
	var removed []string
	for _, name := range sortedKeys(before.Tools) {
		if e.lacks(name) {
			removed = append(removed, name)
		}
	}
	if removed != nil {
		return fail("removed: %s", human.List(removed, 10))
	}
	return passed("%d kept, %d added", len(before.Tools), len(e.Tools)-len(before.Tools))
}

func (e *era) changedSchemas(before Era) outcome {
	if before.Tools == nil || e.Tools == nil {
		return notListed
	}
	var breaking, changed []string
	inBoth := 0
	for _, name := range sortedKeys(before.Tools) {
		was := before.Tools[name]
		now, kept := e.Tools[name]
		if !kept {
			continue
		}
		inBoth++
		// Printed, an outline is the same whether or not saving it has turned what is empty into nil.
		if fmt.Sprint(was) != fmt.Sprint(now) {
			changed = append(changed, name)
			for _, change := range was.breaks(now) {
				breaking = append(breaking, name+": "+change)
			}
		}
	}
	switch {
	case breaking != nil:
		return fail("%s", human.List(breaking, 8))
	case changed != nil:
		return passed("changed compatibly: %s", human.List(changed, 10))
	case inBoth == 0:
		return skip("no tool is in both versions")
	}
	return passed("none changed")
}

func (e *era) changedErrors(before Era) outcome {
	var changed []string
	compared := 0
	for _, call := range sortedKeys(before.Answers) {
		if now, ok := e.Answers[call]; ok {
			compared++
			if now != before.Answers[call] {
				name, _, _ := strings.Cut(call, " h-") // the hash of its arguments
				changed = append(changed,
					fmt.Sprintf("%s was %s in %s and is now %s", name, before.Answers[call], before.Protocol, now))
			}
		}
	}
	if changed != nil {
		return fail("%s", strings.Join(changed, "; "))
	}
	if compared == 0 {
		return skip("no call was made in both versions")
	}
	return passed("%d of %s repeated, each answered in the same way",
		compared, human.Count(len(before.Answers), "saved call"))
}
