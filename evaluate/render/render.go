// Package render writes a run's result, with one file for each format. A result is already masked,
// so a renderer only has to keep its text from being taken for markup.
package render

import (
	"io"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/thresholds"
)

type renderer struct {
	format format.Format
	write  func(io.Writer, *report.Result, Options) error
}

var renderers = []renderer{
	{format: format.Text, write: writeText},
	{format: format.JSON, write: writeJSON},
	{format: format.Markdown, write: writeMarkdown},
	{format: format.HTML, write: writeHTML},
	{format: format.JUnit, write: writeJUnit},
}

// Options describe where the output goes. A renderer ignores those that mean nothing to its format.
type Options struct {
	// Colour allows a terminal's escape codes.
	Colour bool
}

// Formats lists what Write can write.
func Formats() format.Set {
	var all format.Set
	for _, r := range renderers {
		all = append(all, r.format)
	}
	return all
}

// Write renders a result in the named format.
func Write(w io.Writer, result *report.Result, name string, options Options) error {
	chosen, err := Formats().Named(name)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(renderers, func(r renderer) bool { return r.format.Name == chosen.Name })
	return renderers[at].write(w, result, options)
}

var marks = map[thresholds.Status]string{
	thresholds.Pass: "✓", thresholds.Fail: "✗", thresholds.Undecided: "?",
	thresholds.NotMeasured: "–",
}

func verdictWord(v thresholds.Verdict) string { return strings.ToUpper(string(v)) }

// underEnforce is what to add to a figure or a title if it comes from the projection of a MONITOR run.
func underEnforce(projected bool) string {
	if projected {
		return " under ENFORCE"
	}
	return ""
}

// A listing is one table of changed calls.
type listing struct {
	Title   string
	Changes []report.Change
	// Loosens says that each row's rule is the baseline's.
	Loosens bool
}

func tightenings(side report.Side, projected bool) []listing {
	return []listing{
		{Title: "Newly denied" + underEnforce(projected), Changes: side.NewlyDenied},
		{Title: "Newly asked" + underEnforce(projected), Changes: side.NewlyAsked},
		{Title: "Newly left to auto mode's classifier, with the baseline's rule", Changes: side.ToClassifier},
		{Title: "No longer left to auto mode's classifier", Changes: side.FromClassifier},
	}
}

func loosenings(side report.Side, projected bool) []listing {
	allowed, asked := side.Loosenings()
	return []listing{
		{Title: "Newly allowed" + underEnforce(projected), Changes: allowed, Loosens: true},
		{Title: "Asked instead of denied" + underEnforce(projected), Changes: asked, Loosens: true},
	}
}

// Heading is the title for a format that has no other place to say whose rules are shown.
func (l listing) Heading() string {
	if l.Loosens {
		return l.Title + ", with the baseline's rule"
	}
	return l.Title
}

// Versus says what the other policy does with a row's calls.
func (l listing) Versus(c report.Change) string {
	if l.Loosens {
		return c.Versus("now")
	}
	return c.Versus("was")
}

// firstOf is the first n items, or all if there are fewer.
func firstOf[T any](all []T, n int) []T { return all[:min(n, len(all))] }
