package review

import (
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy/origin"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// showOrigin adds the earlier call that a refused value came from, and the passage of its result that has the value.
func (v *Review) showOrigin(s *store.Store, at int, r *record.Record, shown *Call, masker *mask.Masker) error {
	o := v.objection(&v.calls[at])
	if o == nil || o.Deciding().OriginCall == 0 {
		return nil
	}
	match, first := o.Deciding(), at
	for first > 0 && v.calls[first-1].Session == v.calls[at].Session {
		first--
	}
	if first+match.OriginCall > at {
		return nil
	}
	earlier := &v.calls[first+match.OriginCall-1]
	records, err := s.Records([]int64{earlier.Record})
	// A filter may have left calls out of the review, and so moved the others.
	if source := records[earlier.Record]; source != nil && strings.Contains(match.Origin, " "+source.Tool) {
		shown.OriginKey = labels.KeyText(earlier.Key)
		shown.Passage = passage(source.Result, valuesAt(r.Arguments, match.Paths[0]), masker)
	}
	return err
}

func valuesAt(arguments toolcall.JSON, path string) (values []string) {
	if arguments == "" {
		return nil
	}
	jsontree.Parse(string(arguments)).Leaves("", func(at string, leaf jsontree.Value) {
		if at == path {
			values = append(values, leaf.Text())
			origin.Destinations(at, leaf.Text(), func(v origin.Value) { values = append(values, v.Written) })
		}
	})
	return values
}

// passage masks the result before it cuts it, since what stands around a secret shows it to be one.
func passage(result toolcall.JSON, values []string, masker *mask.Masker) string {
	const longestSearched, around = 1 << 20, 150
	if result == "" {
		return ""
	}
	parsed := jsontree.Parse(string(result))
	text := masker.Excerpt(parsed, longestSearched)
	if parsed.Kind() == jsontree.String {
		text = masker.Clipped("", parsed.Text(), longestSearched)
	}
	for _, value := range values {
		value = masker.Text(value)
		if at := strings.Index(text, value); at >= 0 && value != "" {
			part := text[max(0, at-around):min(len(text), at+len(value)+around)]
			return "…" + strings.Join(strings.Fields(strings.ToValidUTF8(part, "")), " ") + "…"
		}
	}
	return ""
}
