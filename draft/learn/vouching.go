package learn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/origin"
)

// A source is a field of a tool's results.
type source struct{ tool, field string }

// vouching is the evidence for the fields that one rule names. The zero value has none.
type vouching struct {
	fields map[source]*support
	// needs are the uses that only a field vouched for, at a time when no other task had shown that field.
	needs []need
}

type support struct {
	values int
	tasks  map[int64]bool
}

type need struct {
	use
	sources []source
}

const mostFields = 200

// add reports whether the value is vouched for. A field that an outsider can fill counts only where nothing else
// would do.
func (e *vouching) add(v traced, u use) bool {
	var sources, outsiders []source
	for _, place := range v.fields {
		s := source{place.Tool, place.Field}
		switch {
		case e.fields[s] == nil && (len(e.fields) >= mostFields || !isListable(s.field)):
		case origin.OutsiderCanFill(s.field):
			outsiders = append(outsiders, s)
		default:
			sources = append(sources, s)
		}
	}
	if sources == nil && !v.requested {
		sources = outsiders
	}
	for _, s := range sources {
		e.note(s, 1, u.task)
	}
	if sources != nil && !v.requested && !e.othersShow(sources) {
		e.needs = append(e.needs, need{u, sources})
	}
	return v.requested || sources != nil
}

func (e *vouching) note(s source, values int, tasks ...int64) {
	if e.fields == nil {
		e.fields = map[source]*support{}
	}
	if e.fields[s] == nil {
		e.fields[source{strings.Clone(s.tool), strings.Clone(s.field)}] = &support{tasks: map[int64]bool{}}
	}
	e.fields[s].values += values
	for _, task := range tasks {
		if len(e.fields[s].tasks) < mostTasks {
			e.fields[s].tasks[task] = true
		}
	}
}

// othersShow reports whether one of a use's fields would be named without its task.
func (e *vouching) othersShow(sources []source) bool {
	return slices.ContainsFunc(sources, func(s source) bool { return len(e.fields[s].tasks) > 1 })
}

func (e *vouching) merge(other *vouching) {
	for s, evidence := range other.fields {
		e.note(s, evidence.values, slices.Collect(maps.Keys(evidence.tasks))...)
	}
	e.needs = append(e.needs, other.needs...)
}

// write gives the lines of a rule's key, each with its evidence. It marks as fragile the uses that need a field which
// only their own task has shown, and adds the fields that an outsider can fill to the file's.
func (e *vouching) write(f *file, warns bool) (lines []string) {
	for _, n := range e.needs {
		if !e.othersShow(n.sources) {
			f.depend(n.use)
		}
	}
	byName := func(a, b source) int { return cmp.Or(cmp.Compare(a.tool, b.tool), cmp.Compare(a.field, b.field)) }
	sources := slices.SortedFunc(maps.Keys(e.fields), byName)
	for i, s := range sources {
		if i == 0 {
			lines = append(lines, "fields:")
		}
		if i == 0 || s.tool != sources[i-1].tool {
			lines = append(lines, "  "+strconv.Quote(glob.Escape(s.tool))+":")
		}
		evidence := fmt.Sprintf("%s in %s",
			human.Count(e.fields[s].values, "value"), human.Count(len(e.fields[s].tasks), f.unit()))
		if warns && origin.OutsiderCanFill(s.field) {
			evidence += "; an outsider may be able to fill it"
			f.fillable = append(f.fillable, human.Clip(s.tool+":"+s.field, longestValue))
		}
		lines = append(lines, fmt.Sprintf("    - %q  # %s", s.field, evidence))
	}
	return lines
}
