package rego

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/gobwas/glob"
	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestAGlobThatWouldBacktrackIsDecided(t *testing.T) {
	for _, c := range []struct {
		pattern, delimiters, text string
		want                      toolcall.Action
	}{
		{"*a*a*a*a*a*b?", "[]", strings.Repeat("a", 300), toolcall.Allow},
		{"*a,*a,*a,*a,*a,*b?", "[]", strings.Repeat("a,", 300), toolcall.Allow},
		{strings.Repeat("{a,aa}", 40) + "b?", "null", strings.Repeat("a", 60), toolcall.Allow},
		{"*{curl,wget}*{|,;}*{sh,bash}*", "null", strings.Repeat("curl a.b | ", 2000) + "sh", toolcall.Deny},
		{"*{curl,wget}*{|,;}*{sh,bash}*", "[]", "curl a.b | sh", toolcall.Allow},
		{"**/*.{env,pem}", `["/"]`, "/a/b.c/d.env", toolcall.Deny},
		{"**/*.{env", `["/"]`, "/a/d.env", toolcall.Unknown},
		{"**/*.env", `["ab"]`, "/a/d.env", toolcall.Unknown},
	} {
		p := mustParse(t, inMain(fmt.Sprintf(`deny if glob.match(%q, %s, input.arguments)`, c.pattern, c.delimiters)))
		call := &toolcall.Call{Tool: "x", Arguments: toolcall.Text(c.text)}
		if got := newSession(p).decide(toolcall.Monitor, call); got.Action != c.want {
			t.Errorf("%s: %s", c.pattern, summary(got))
		}
	}
}

func TestAGlobsRegexpMatchesWhatTheGlobDoes(t *testing.T) {
	joined := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 7), func(s []string) string {
			return strings.Join(s, "")
		})
	}
	patterns := joined("a", "é", ".", "/", "*", "*", "**", "?", "{", "}", ",", "{a,}", "{*a,/}", "[a-z]", "[!a.]",
		"[^]", "[", "]", "-", `\*`, `\`)
	texts := joined("a", "a", "é", ".", "/", ",", "*", "^", "}", "-", "\n")
	rapid.Check(t, func(r *rapid.T) {
		pattern := patterns.Draw(r, "pattern")
		delimiters := rapid.SampledFrom([]string{"", ".", "/^"}).Draw(r, "delimiters")
		original, err := glob.Compile(pattern, []rune(delimiters)...)
		if err != nil {
			return
		}
		translated := regexp.MustCompile(globAsRegexp(pattern, delimiters))
		for _, text := range rapid.SliceOfN(texts, 30, 30).Draw(r, "texts") {
			if got := translated.MatchString(text); got != original.Match(text) {
				r.Fatalf("%s gives %t for %q", translated, got, text)
			}
		}
	})
}
