package metrics

import (
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// What an example shows at most: characters of all arguments, matched values, and characters of each.
const (
	longestArguments = 400
	mostMatched      = 4
	longestValue     = 300
)

// FillExamples looks up the calls that a result names and writes them in, masked.
func FillExamples(
	result *report.Result, masker *mask.Masker, lookUp func(digests []int64) (map[int64]*record.Record, error),
) error {
	var examples []*report.Example
	var changes []*report.Change
	for i := range result.Candidates {
		c := &result.Candidates[i]
		changes = append(changes, changesOf(&c.Side)...)
		changes = append(changes, changesOf(c.Enforce)...)
		for n := range c.Protection.LetThrough {
			changes = append(changes, &c.Protection.LetThrough[n])
		}
		for n := range c.Partings {
			examples = append(examples, &c.Partings[n].Example)
		}
		for n := range c.Mismatches {
			examples = append(examples, &c.Mismatches[n].Example)
		}
	}
	for _, change := range changes {
		examples = append(examples, &change.Example)
		for n := range change.MoreExamples {
			examples = append(examples, &change.MoreExamples[n])
		}
	}
	digests := make([]int64, len(examples))
	for i, example := range examples {
		digests[i] = example.Record
	}
	records, err := lookUp(digests)
	var masking errgroup.Group // masking long arguments takes a while
	masking.SetLimit(runtime.GOMAXPROCS(0))
	for _, example := range examples {
		if r := records[example.Record]; r != nil {
			masking.Go(func() error {
				shown := *r
				if result.WithoutPayloads {
					shown.Arguments = ""
				}
				origin := example.Origin
				*example = ExampleOf(&shown, example.Paths, masker)
				example.Origin = origin
				return nil
			})
		}
	}
	_ = masking.Wait() // nothing in it fails
	for _, change := range changes {
		keepDifferentExamples(change)
	}
	return err
}

func changesOf(side *report.Side) (all []*report.Change) {
	if side == nil {
		return nil
	}
	lists := [][]report.Change{
		side.ToClassifier, side.FromClassifier,
		side.NewlyDenied, side.NewlyAllowed, side.StillDenied, side.NewlyAsked, side.StillAsked,
	}
	for _, list := range lists {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func keepDifferentExamples(c *report.Change) {
	const mostMore = 4
	shown := map[string]bool{"": true, c.Example.Short(): true}
	var kept []report.Example
	for _, e := range c.MoreExamples {
		if text := e.Short(); !shown[text] && len(kept) < mostMore {
			shown[text] = true
			kept = append(kept, e)
		}
	}
	c.MoreExamples = kept
}

// ExampleOf shows a call, and the values at the paths that a rule matched.
func ExampleOf(r *record.Record, paths []string, masker *mask.Masker) report.Example {
	e := report.Example{
		Record: r.Digest, ID: masker.Name(r.ID), Session: masker.Name(r.Session), Tool: masker.Name(r.Tool),
		Paths: masker.Names(paths), Live: masker.Name(describe(r.Live)),
	}
	if r.Arguments == "" {
		return e
	}
	args := jsontree.Parse(string(r.Arguments))
	e.Arguments = masker.Excerpt(args, longestArguments)
	args.Leaves("", func(path string, leaf jsontree.Value) {
		matched := slices.ContainsFunc(paths, func(p string) bool { return p == "*" || jsontree.Within(path, p) })
		if matched && len(e.Matched) < mostMatched {
			value := masker.Leaf(args, leaf, path, longestValue)
			e.Matched = append(e.Matched, report.Argument{Path: masker.Name(path), Value: value})
		}
	})
	return e
}

func describe(live *toolcall.Live) string {
	if live == nil {
		return ""
	}
	return strings.Join(slices.Concat([]string{string(live.Action)}, live.ReasonCodes, live.OutputReasonCodes), " ")
}
