package review

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// searchResult has the keys of the calls in which a text was found.
type searchResult struct {
	text  string
	found map[int64]bool
}

// search finds the calls whose id, names or arguments have the filter's text,
// as a page shows them or as they are revealed.
func (v *Review) search(ctx context.Context, f Filter) (map[int64]bool, error) {
	switch {
	case f.Search == "":
		return nil, nil
	case !f.MayReveal:
		return nil, errors.New("a search reads unmasked arguments, so it takes the role reviewer")
	case f.Search == v.searched.text:
		return v.searched.found, nil
	}
	wanted, paths, found := needleOf(f.Search), v.matchedPaths(), map[int64]bool{}
	err := v.folder.With(ctx, func(s *store.Store) error {
		return s.MayContain(v.run, wanted.word, func(r *record.Record) error {
			if wanted.isInUnmasked(r) || wanted.isInMasked(r, paths[r.Digest], v.masker) {
				found[r.Key] = true
			}
			return ctx.Err()
		})
	})
	if err != nil {
		return nil, err
	}
	inName := remembered(func(name string) bool { return wanted.isIn(name, v.masker.Name(name)) })
	for i := range v.calls {
		if c := &v.calls[i]; inName(c.Tool) || inName(c.Agent) {
			found[c.Key] = true
		}
	}
	v.searched = searchResult{text: f.Search, found: found}
	return found, nil
}

// A needle is what a person searches for.
type needle struct {
	text string
	// ofPage says that it may have something that only a page has: a mask, or an escape.
	ofPage bool
	// word is a part that the stored call must have too, if there is one.
	word string
}

var (
	signOfPage = regexp.MustCompile(`[][#~…\\]|xx`)
	plainWords = regexp.MustCompile(`[a-z\d]+`)
)

func needleOf(text string) needle {
	n := needle{text: folded(text)}
	n.ofPage = signOfPage.MatchString(n.text)
	for _, word := range plainWords.FindAllString(n.text, -1) {
		if !n.ofPage && len(word) > len(n.word) {
			n.word = word
		}
	}
	return n
}

// folded drops what cannot be seen or does not matter: letter case, how an accent is encoded, and kinds of space.
func folded(text string) string {
	return strings.Join(strings.Fields(norm.NFC.String(strings.ToLower(text))), " ")
}

func (n needle) isIn(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(folded(text), n.text) })
}

func (n needle) isInUnmasked(r *record.Record) bool {
	found := n.isIn(r.ID, string(r.Arguments))
	if found || r.Arguments == "" {
		return found
	}
	jsontree.Parse(string(r.Arguments)).Leaves("", func(path string, leaf jsontree.Value) {
		found = found || n.isIn(path+": "+leaf.Text())
	})
	return found || n.isIn(readable(r.Arguments))
}

// isInMasked is slow, so it looks only where the page may have more than the call: the needle may be a mask, or a
// string holds JSON, which the masker writes anew.
func (n needle) isInMasked(r *record.Record, paths []string, masker *mask.Masker) bool {
	arguments := string(r.Arguments)
	if !n.ofPage && !strings.Contains(arguments, `"{`) && !strings.Contains(arguments, `"[`) {
		return false
	}
	shown := metrics.ExampleOf(r, paths, masker)
	return n.isIn(shown.ID, human.Printable(shown.Arguments), shown.Short())
}
