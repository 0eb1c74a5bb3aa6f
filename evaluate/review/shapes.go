package review

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// matchedPaths has, by record, the arguments that the deciding rule matched.
func (v *Review) matchedPaths() map[int64][]string {
	paths := map[int64][]string{}
	for i := range v.calls {
		if o := v.objection(&v.calls[i]); o != nil && len(o.Deciding().Paths) > 0 {
			paths[v.calls[i].Record] = o.Deciding().Paths
		}
	}
	return paths
}

// shapes describes, by record, the first value that the deciding rule matched. A call that was stored without its
// arguments has no shape.
func (v *Review) shapes(s *store.Store) (map[int64]string, error) {
	paths, shapes := v.matchedPaths(), map[int64]string{}
	return shapes, s.Matched(v.run, v.subject, func(r *record.Record) {
		if paths[r.Digest] == nil || r.Arguments == "" {
			return
		}
		wanted := paths[r.Digest][0]
		shape := ""
		jsontree.Parse(string(r.Arguments)).Leaves("", func(path string, leaf jsontree.Value) {
			if shape == "" && (wanted == "*" || jsontree.Within(path, wanted)) {
				shape = shapeOf(leaf.Text())
			}
		})
		shapes[r.Digest] = shape
	})
}

const (
	// longestAddress is the limit of SMTP.
	longestAddress = 254
	// A value longer than longestShaped is prose, whose shapes would each make a group of their own.
	longestShaped = 48
)

var (
	address    = regexp.MustCompile(`^\S+@\S+$`)
	wordOrMore = regexp.MustCompile(`[x#]*x[x#]*`)
)

// shapeOf keeps the length of numbers, which tells an order number from a phone number, but not that of words.
func shapeOf(value string) string {
	switch {
	case len(value) <= longestAddress && address.MatchString(value):
		return "e-mail address"
	case len(value) > longestShaped:
		return "text"
	}
	shape := wordOrMore.ReplaceAllString(mask.Shape(value), "x")
	if strings.Count(shape, "x ") > 1 {
		return "text"
	}
	return cmp.Or(shape, "empty")
}
