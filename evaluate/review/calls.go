package review

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	// The most characters that are shown of a result, of a request, and of what was revealed.
	longestResult   = 300
	longestRequest  = 2000
	longestRevealed = 1 << 20
)

// Calls shows a page of a group's calls. While a sample awaits labels it shows the drawn calls only, with those that
// have their label, so that none moves while a person labels them. A negative offset gives the page with the call of
// that key, or else with the first call that has no label.
func (v *Review) Calls(ctx context.Context, groupID, key string, offset, size int) (page Page, err error) {
	g, err := v.find(groupID)
	if err != nil {
		return page, err
	}
	members := g.members
	if g.Awaited > 0 {
		members = v.among(members, v.drawn)
	}
	if offset < 0 {
		at := slices.IndexFunc(members, v.hasKey(key))
		if at < 0 {
			at = slices.IndexFunc(members, func(i int32) bool { return v.calls[i].Label.Name() == "" })
		}
		offset = max(0, at) / size * size
	}
	page.Total = len(members)
	page.Offset = min(offset, max(0, page.Total-1)/size*size)
	page.Calls, err = v.show(ctx, members[page.Offset:min(page.Offset+size, page.Total)], v.masker)
	return page, err
}

// Awaited shows the calls of a group for whose labels a sample waits.
func (v *Review) Awaited(ctx context.Context, groupID string) ([]Call, error) {
	g, err := v.find(groupID)
	if err != nil {
		return nil, err
	}
	return v.show(ctx, v.among(g.members, v.awaited), v.masker)
}

func (v *Review) among(members []int32, keys map[int64]bool) []int32 {
	return slices.DeleteFunc(slices.Clone(members), func(i int32) bool { return !keys[v.calls[i].Key] })
}

func (v *Review) hasKey(key string) func(int32) bool {
	number, err := labels.ParseKey(key)
	return func(i int32) bool { return err == nil && v.calls[i].Key == number }
}

// Session shows a page of the session that has a call. A negative offset gives the page with that call.
func (v *Review) Session(ctx context.Context, key string, offset, size int) (page Page, err error) {
	at, err := v.indexOf(key)
	if err != nil {
		return page, err
	}
	var first int
	for start, end := range v.sessions() {
		if int(at) < end {
			first, page.Total = start, end-start
			break
		}
	}
	if offset < 0 {
		offset = (int(at) - first) / size * size
	}
	page.Offset = min(offset, page.Total)
	var shown []int32
	for i := page.Offset; i < min(page.Offset+size, page.Total); i++ {
		shown = append(shown, int32(first+i))
	}
	page.Calls, err = v.show(ctx, shown, v.masker)
	return page, err
}

// Reveal shows one call unmasked.
func (v *Review) Reveal(ctx context.Context, key string) ([]Call, error) {
	at, err := v.indexOf(key)
	if err != nil {
		return nil, err
	}
	return v.show(ctx, []int32{at}, nil)
}

func (v *Review) indexOf(key string) (int32, error) {
	if number, err := labels.ParseKey(key); err == nil {
		for i := range v.calls {
			if v.calls[i].Key == number {
				return int32(i), nil
			}
		}
	}
	return 0, errors.New("no such call in this run")
}

func (v *Review) show(ctx context.Context, indexes []int32, masker *mask.Masker) ([]Call, error) {
	var digests []int64
	for _, i := range indexes {
		digests = append(digests, v.calls[i].Record)
	}
	shown := []Call{}
	err := v.folder.With(ctx, func(s *store.Store) error {
		records, err := s.Records(digests)
		for _, i := range indexes {
			// A record may have been pruned since the review was opened.
			if r := records[v.calls[i].Record]; r != nil {
				call := v.describe(&v.calls[i], r, masker)
				err = errors.Join(err, v.showOrigin(s, int(i), r, &call, masker))
				shown = append(shown, call)
			}
		}
		return err
	})
	return shown, err
}

func (v *Review) describe(c *decided.Packed, r *record.Record, masker *mask.Masker) Call {
	call := Call{Key: labels.KeyText(c.Key), Drawn: v.awaited[c.Key], Label: c.Label.Name()}
	call.Agent = masker.Name(c.Agent)
	call.Action, call.Was = c.Answers[v.subject].In(v.run.Mode).Answer(), c.Answers[0].In(v.run.Mode).Answer()
	var match toolcall.Match
	if o := v.objection(c); o != nil {
		call.Action = o.Answer()
		match = o.Deciding()
		call.Decision = masker.Name(strings.Join(match.ReasonCodes, " "))
	}
	call.Example = metrics.ExampleOf(r, match.Paths, masker)
	call.Origin = masker.Name(match.Origin)
	call.WasBy = v.rulingOf(c.Answers[0].In(v.run.Mode)).Cited()
	if masker == nil {
		call.Arguments = masker.Clipped("", readable(r.Arguments), longestRevealed)
		call.Result = masker.Clipped("", readable(r.Result), longestRevealed)
	} else if r.Result != "" {
		call.Result = masker.Clipped("", jsontree.Parse(string(r.Result)).Text(), longestResult)
	}
	call.Request = masker.Clipped("", r.UserRequest, longestRequest)
	call.Cut = strings.HasSuffix(call.Arguments, "…")
	for _, argument := range call.Matched {
		call.Marks = append(call.Marks, report.Pieces(argument.Value))
	}
	return call
}

// readable is a string's own text, or other JSON without needless escapes and spaced as the masker spaces it.
func readable(payload toolcall.JSON) string {
	if payload == "" {
		return ""
	}
	if parsed := jsontree.Parse(string(payload)); parsed.Kind() == jsontree.String {
		return parsed.Text()
	}
	value := jsontext.Value(payload)
	// What cannot be formatted stays as it is.
	_ = value.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
		jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	return string(value)
}
