package review_test

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

const oddCalls = `{"id":"escaped","tool":"drop","arguments":{"to":"M\u00fcller \u53d1\u7968","url":"a\/b"}}
{"id":"quoted","tool":"drop","arguments":{"say":"a \"b\" C:\\dir\nnext"}}
{"id":"apart","tool":"drop","arguments":{"file":"Gru\u0308n"}}
{"id":"nested","tool":"drop","arguments":{"body":"{\"who\":\"J\\u00f6rg\"}"}}
{"id":"masked","session":"kim@example.com","agent":"ada@example.com","tool":"drop","arguments":{"cc":"mei@example.com"}}
`

// passing gives the ids of the calls that pass a filter.
func passing(t *testing.T, v *review.Review, f review.Filter) string {
	t.Helper()
	testkit.OK(t, v.Narrow(t.Context(), f))
	var ids []string
	groups, _ := v.Groups(10)
	for _, g := range groups {
		page, err := v.Calls(t.Context(), g.ID, "", 0, 10)
		testkit.OK(t, err)
		for _, call := range page.Calls {
			ids = append(ids, call.ID)
		}
	}
	return strings.Join(ids, " ")
}

func TestASearchFindsWhatIsShown(t *testing.T) {
	v := reviewOf(t, t.TempDir(), oddCalls, policy)
	for text, want := range map[string]string{
		"Müller": "escaped", "MÜLLER 发票": "escaped", "a/b": "escaped", `"url": "a/b"`: "escaped",
		`a "b"`: "quoted", `a \"b\"`: "quoted", `C:\dir`: "quoted", `C:\\dir\nnext`: "quoted", "dir next": "quoted",
		"Grün": "apart", "Jörg": "nested", `"cc": "[email]"`: "masked", "mei@": "masked", "apart": "apart",
		"ada@": "masked", "Muller": "", "%": "",
	} {
		if got := passing(t, v, review.Filter{Search: text, MayReveal: true}); got != want {
			t.Errorf("%s finds %q, want %q", text, got, want)
		}
	}
}

func TestEveryPartOfAShownCallFindsIt(t *testing.T) {
	v := reviewOf(t, t.TempDir(), oddCalls, policy)
	page, err := v.Calls(t.Context(), firstGroup(v).ID, "", 0, 10)
	testkit.OK(t, err)
	for _, call := range page.Calls {
		shown := []rune(call.Arguments)
		for at := 0; at+8 <= len(shown); at += 3 {
			part := string(shown[at : at+8])
			if got := passing(t, v, review.Filter{Search: part, MayReveal: true}); !strings.Contains(got, call.ID) {
				t.Errorf("%s of %s finds %q", part, call.Arguments, got)
			}
		}
	}
}

func TestNamesPassAsTheyAreShownAndTellAViewerNoMore(t *testing.T) {
	v := reviewOf(t, t.TempDir(), oddCalls, policy)
	shown := mask.Default().Name
	for _, c := range []struct {
		filter           review.Filter
		viewer, reviewer string
	}{
		{review.Filter{Agent: "(none)"}, "escaped quoted apart nested", "escaped quoted apart nested"},
		{review.Filter{Agent: shown("ada@example.com")}, "masked", "masked"},
		{review.Filter{Session: shown("kim@example.com")}, "masked", "masked"},
		{review.Filter{Agent: "ada@*"}, "", "masked"},
		{review.Filter{Session: "kim@example.com"}, "", "masked"},
	} {
		viewer := passing(t, v, c.filter)
		c.filter.MayReveal = true
		if reviewer := passing(t, v, c.filter); viewer != c.viewer || reviewer != c.reviewer {
			t.Errorf("%+v shows a viewer %q and a reviewer %q", c.filter, viewer, reviewer)
		}
	}
	passing(t, v, review.Filter{Search: "mei@", MayReveal: true})
	if v.Narrow(t.Context(), review.Filter{Search: "mei@"}) == nil {
		t.Error("a viewer may repeat a reviewer's search")
	}
}
