package shell

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func parsed(t *testing.T, text string) *Script {
	t.Helper()
	script, err := Parse(text)
	testkit.OK(t, err)
	return script
}

func TestCommandsAreFoundAtAnyDepth(t *testing.T) {
	for text, want := range map[string][][]string{
		"":                                 nil,
		"a 1 && b | c; d\ne":               {{"a", "1"}, {"b"}, {"c"}, {"d"}, {"e"}},
		`git "push" '-f' a\ b "\$\n"`:      {{"git", "push", "-f", "a b", `$\n`}},
		"a \\\n  b c\\\nd":                 {{"a", "b", "cd"}},
		`$'r\x6d' "$HOME/x"`:               {{"rm", "$HOME/x"}},
		"a $(b `c`) <(d)":                  {{"a", "$(b `c`)", "<(d)"}, {"b", "`c`"}, {"c"}, {"d"}},
		"for f in $(a); do b; done":        {{"a"}, {"b"}},
		"cat <<E\n$(a)\nE":                 {{"cat"}, {"a"}},
		"cat <<'E'\n$(a)\nE":               {{"cat"}},
		"a ${x:-$(b)}":                     {{"a", "${x:-$(b)}"}, {"b"}},
		`export -n A="b c" D; time e; X=1`: {{"export", "-n", "A=b c", "D"}, {"e"}, {}},
	} {
		var got [][]string
		for _, command := range parsed(t, text).Commands {
			got = append(got, command.Values())
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestConstructs(t *testing.T) {
	for text, want := range map[string]Construct{
		"a HEAD~1 {} [ x=1;": 0,
		`a '*' \? "~"`:       Quotes | Escape,
		"a *.go ~ {b,c}":     Glob | Tilde | Braces,
		"a [bc]":             Glob,
		"! a |& b &":         Negation | Pipe | PipeAll | Background,
		"(a) # b":            Subshell | Comment,
		"A=$b c <<E\nE":      Assigning | Variable | Redirection | HereDocument,
		"f() { [[ a ]]; }":   Function | Block | Test,
		"if a; then b; fi;c": Conditional | Sequence,
	} {
		if got := parsed(t, text).Has; got != want {
			t.Errorf("%q has %v, want %v", text, got, want)
		}
	}
	if last := Escape.String(); last != names[len(names)-1] {
		t.Errorf("the names are out of step: the last construct is called %q", last)
	}
}

func TestACommandKnowsItsSurroundings(t *testing.T) {
	script := parsed(t, `(A='x y' run -v >out 2>&1 <in; b) >>log && c`)
	run := script.Commands[0]
	if run.Text != `A='x y' run -v` || run.Statement != run.Text+" >out 2>&1 <in" || run.Within != AndOr|Subshell ||
		run.Assignments[0].Name != "A" || run.Assignments[0].Value.Value != "x y" {
		t.Errorf("got %+v", run)
	}
	written := slices.DeleteFunc(script.Redirects, func(r Redirect) bool { return !r.Writes() })
	if len(written) != 2 || written[0].Target.Value != "log" || written[1].Target.Value != "out" {
		t.Errorf("writes %+v", written)
	}
	if !run.Redirects[2].Reads() || run.Redirects[1].Descriptor != "2" {
		t.Errorf("got %+v", run.Redirects)
	}
}

func TestTimeBelongsToThePipelinesFirstCommand(t *testing.T) {
	commands := parsed(t, "a; time -p b | c").Commands
	if commands[0].Timing != nil || !slices.Equal(commands[1].Timing, []string{"time", "-p"}) ||
		commands[2].Timing != nil {
		t.Errorf("got %+v", commands)
	}
}

func TestScriptsThatAreRefused(t *testing.T) {
	for text, want := range map[string]error{
		"a 'b":                               ErrSyntax,
		strings.Repeat("a", MaxSize+1):       ErrTooLong,
		strings.Repeat("$(", MaxSize/2):      ErrTooDeep,
		strings.Repeat("a&&", 50_000) + "a":  ErrTooDeep,
		strings.Repeat("a && b\n", 10_000):   nil,
		strings.Repeat("a && ", 500) + "end": nil,
	} {
		if _, err := Parse(text); !errors.Is(err, want) {
			t.Errorf("%.20q: got %v, want %v", text, err, want)
		}
	}
}

func TestAQuotedWordComesBack(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("ab é\t\n'\"\\$`*~{,}#;%"))).Draw(t, "value")
		quoted, _ := syntax.Quote(value, syntax.LangBash) // fails only on NUL
		script, err := Parse("echo " + quoted)
		if err != nil {
			t.Fatal(err)
		}
		if word := script.Commands[0].Words[1]; word.Value != value || !word.Literal() {
			t.Fatalf("%s gave %+v", quoted, word)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("A=1 a \"$(b `c`)\" >d <<E | e\nE\n")
	f.Fuzz(func(t *testing.T, text string) {
		if script, err := Parse(text); (script == nil) == (err == nil) {
			t.Errorf("got %v and %v", script, err)
		}
	})
}
