package review

import (
	"context"
	"errors"
	"slices"
	"strings"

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
	// The most characters that are shown of a result, of a request, and of arguments that were revealed.
	longestResult   = 300
	longestRequest  = 2000
	longestRevealed = 1 << 20
)

// Calls shows a page of a group's calls. While a sample awaits labels, it shows the drawn calls only.
func (v *Review) Calls(ctx context.Context, groupID string, offset, size int) ([]Call, error) {
	g, err := v.find(groupID)
	if err != nil {
		return nil, err
	}
	members := g.members
	if g.Awaited > 0 {
		members = slices.DeleteFunc(slices.Clone(members), func(i int32) bool { return !v.awaited[v.calls[i].Key] })
	}
	members = members[min(max(offset, 0), len(members)):]
	return v.show(ctx, members[:min(size, len(members))], v.masker)
}

// Session shows a page of the session that has a call. A negative offset gives the page with that call.
func (v *Review) Session(ctx context.Context, key string, offset, size int) (page Session, err error) {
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

func (v *Review) describe(c *decided.Call, r *record.Record, masker *mask.Masker) Call {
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
	if r.Result != "" {
		call.Result = masker.Clipped("", jsontree.Parse(string(r.Result)).Text(), longestResult)
	}
	call.Request = masker.Clipped("", r.UserRequest, longestRequest)
	if masker == nil && r.Arguments != "" {
		call.Arguments = masker.Excerpt(jsontree.Parse(string(r.Arguments)), longestRevealed)
	}
	call.Cut = strings.HasSuffix(call.Arguments, "…")
	for _, argument := range call.Matched {
		call.Marks = append(call.Marks, report.Pieces(argument.Value))
	}
	return call
}
