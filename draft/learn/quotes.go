package learn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/origin"
)

// quotes is what one argument of a tool that writes has taken from the free text of earlier results.
type quotes struct {
	vouching
	// plain has the values that the person did not give, and traced those that no field had either.
	plain, traced quotations
}

type quotations struct {
	known set
	// unlistable has the uses of values that must stay out of the file.
	unlistable guard
}

func (q *quotes) add(v traced, u use) {
	if v.requested {
		return
	}
	q.plain.add(v, u)
	if !q.vouching.add(v, u) {
		q.traced.add(v, u)
	}
}

func (q *quotations) add(v traced, u use) {
	const most = 10
	if mask.IsSecretKey(v.Path) || len(v.Text) > longestValue || !isListable(v.Written) {
		q.unlistable.breach(u)
	} else {
		q.known.add(v.Text, u, most)
	}
}

func (q *quotations) canBeListed(t *traffic) bool {
	closed, listable := q.known.closed(t, isRare, nil), q.unlistable.holds(t)
	return closed && listable
}

// isRare says that the argument takes a value from a text by exception, and not as its job.
func isRare(s shape) bool { return s.novel <= 1 }

// quotes writes the rule on values that are no destinations.
func (f *file) quotes(s *section, reach reach) {
	var all vouching
	var allowed, except []string
	for _, name := range s.names.sorted() {
		arguments := s.tools[name].arguments
		var passing []string
		for _, path := range slices.Sorted(maps.Keys(arguments)) {
			q := &arguments[path].quotes
			var listed []string
			switch {
			case q.plain.canBeListed(&f.traffic): // tighter than a field, since a text can name another of its values
				listed = q.plain.known.sorted()
			case q.traced.canBeListed(&f.traffic):
				listed = q.traced.known.sorted()
				all.merge(&q.vouching)
			default:
				passing = append(passing, path)
			}
			for _, text := range listed {
				allowed = append(allowed, glob.Escape(text))
			}
		}
		if passing != nil {
			except = append(except, exemption(name, passing))
		}
	}
	for _, name := range s.usualNames() {
		allowed = append(allowed, glob.Escape(name))
	}
	for _, u := range s.gaps {
		f.depend(u)
	}
	fields := append([]string{"kind: " + string(origin.Other)}, reach.lines(except)...)
	if allowed != nil {
		fields = append(fields, list("allowed", quoted(slices.Compact(slices.Sorted(slices.Values(allowed))))))
	}
	evidence := fmt.Sprintf("Any other value must not come from the free text of a result (%s that write).",
		human.Count(s.writes, "call"))
	if except != nil {
		evidence += "\nThe arguments under except did take values from there."
	}
	f.rule(evidence, "origin", append(fields, all.write(f, false)...)...)
}

// exemption is for the whole tool if a path cannot be written.
func exemption(tool string, paths []string) string {
	entry := "tool: " + strconv.Quote(glob.Escape(tool))
	if !slices.ContainsFunc(paths, func(path string) bool { return path == "" || !isListable(path) }) {
		entry += ", arguments: " + inBrackets(quoted(paths))
	}
	return "{" + entry + "}"
}
