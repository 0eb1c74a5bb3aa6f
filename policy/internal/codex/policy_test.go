package codex

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// goodFiles all forbid git push -f and git push --force, and say nothing else. Codex loads them too.
var goodFiles = []string{
	`prefix_rule(pattern = ["git", "push", ["-f", "--force"]], decision = "forbidden")`,
	"# why\r\nprefix_rule(\r\n  ['git', ['push'], ['--force', '-f']], 'forbidden', justification = 'no',\r\n)\r\n",
	`prefix_rule(["git", "push", ["-f", "--force"]], "forbidden",
    match = ["git 'push' -f | tee $LOG", ["/usr/bin/git", "push", "--force"]], not_match = ["git push -f;"])`,
	`
def forbid(*words, **more):
    prefix_rule(list(words), decision = "forbidden", **more)
FLAGS = ["-%s" % f for f in ("f", "-force") if f]
for program in {"git": 1}:
    words = "{} push".format(program).split(" ")[:2]
    words += [sorted(FLAGS, key = lambda f: -len(f))]
    forbid(*words)`,
}

// badFiles have the error that each gives. Codex refuses them too.
var badFiles = map[string]string{
	"\nprefix_rule(['a'], 'deny')":                   `:2: unknown decision "deny"`,
	"prefix_rule(['a'], 'Forbidden')":                `:1: unknown decision "Forbidden"`,
	"prefix_rule('git push')":                        `:1: the pattern must be a list of words`,
	"prefix_rule(('git', 'push'))":                   `:1: the pattern must be a list of words`,
	"prefix_rule([])":                                `:1: the pattern must be a list of words`,
	"prefix_rule(['a', []])":                         `:1: word 2 of the pattern`,
	"prefix_rule(['a', 1])":                          `:1: word 2 of the pattern`,
	"prefix_rule(['a'], decisiom = 'allow')":         `did you mean decision`,
	"prefix_rule(['a'], justification = ' ')":        `:1: the justification is empty`,
	"\n\nprefix_rule(['a'], match = ['b'])":          `:3: the pattern does not match the example "b"`,
	"prefix_rule(['a'], not_match = ['a b'])":        `:1: the pattern matches "a b"`,
	"prefix_rule(['a'], match = ['a \"'])":           `:1: an example must be a command`,
	"prefix_rule([git])":                             `:1: undefined: git; put words in quotes`,
	"prefix_rule(['a']\nprefix_rule(['b'])":          `:2: got identifier`,
	"load('other.rules', 'x')":                       `:1: a rules file cannot load another`,
	"while True:\n  pass":                            `:1: `,
	"host_executable('git', ['bin/git'])":            `:1: the path "bin/git" must be absolute`,
	"network_rule('*.example.com', 'https', 'deny')": `:1: the host must be one name`,
	"network_rule('example.com', 'ftp', 'deny')":     `:1: unknown protocol "ftp"`,
}

func expectError(t *testing.T, text, want string) {
	t.Helper()
	_, err := Parse([]engine.Source{{File: "team.rules", Text: text}}, engine.Settings{})
	if err == nil || !strings.HasPrefix(err.Error(), "team.rules:") || !strings.Contains(err.Error(), want) {
		t.Errorf("%.80q: got %v, want %q", text, err, want)
	}
}

func TestABadFileStopsWithItsLine(t *testing.T) {
	for text, want := range badFiles {
		expectError(t, text, want)
	}
	expectError(t, "a = 'b'\nprefix_rule([f'{a}'])", ":2: got string literal, want ']'; f-strings")
}

func TestAFileCannotRunForEverOrFillTheMemory(t *testing.T) {
	const tooMuch, repeat = "too much data", "\nfor _ in range(100):\n  "
	for text, want := range map[string]string{
		"r = range(9999)\nfor a in r:\n  for b in r:\n    pass": "too many steps",
		"def f():\n  f()\nf()":                        "called recursively",
		"a = 'x' * 1000000000":                        "* is not modelled",
		"a = list(range(2000000000))":                 tooMuch,
		"a = 'x'" + repeat + "a = a + a":              tooMuch,
		"a = ['x']" + repeat + "a += a":               tooMuch,
		"a = ['x']" + repeat + "a.extend(a)":          tooMuch,
		"a = 'xx'" + repeat + "a = a.replace('x', a)": tooMuch,
		"a = 'x'" + repeat + "a = '%s%s' % (a, a)":    tooMuch,
		"a = ()" + repeat + "a = (a, a)\nb = {a: 1}":  tooMuch,
		"a = []" + repeat + "a = [a, a]\nstr(a)":      tooMuch,
		"a = []\na.append(a)\nprefix_rule(a)":         tooMuch,
		"a = " + strings.Repeat("[", 1<<20):           ":1: ",
		"a = 1" + strings.Repeat("+1", 10_000):        "nested too deeply",
		strings.Repeat("#", maxFileSize+1):            "larger than 4 MiB",
	} {
		expectError(t, text, want)
	}
}

func TestTenThousandRulesLoad(t *testing.T) {
	var text strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&text, "prefix_rule(pattern = ['tool%d', 'run', ['a', 'b']], decision = 'prompt')\n", i)
	}
	if got := parsed(t, text.String(), "").decide(execCall("tool9999 run b")); got.Deciding().Line != 10_000 {
		t.Errorf("got %+v", got)
	}
}

func TestTheDigestFollowsTheMeaning(t *testing.T) {
	first := parsed(t, goodFiles[0], "")
	for _, text := range goodFiles[1:] {
		if p := parsed(t, text, onRequest); p.Digest() != first.Digest() || p.Since(first) != nil {
			t.Errorf("%q differs: %v", text, p.Since(first))
		}
	}
	for want, p := range map[string]*Policy{
		"approval policy":     parsed(t, goodFiles[0], never),
		"git push -f|--force": parsed(t, strings.Replace(goodFiles[0], "forbidden", "prompt", 1), ""),
		"host_executable git": parsed(t, goodFiles[0]+"\nhost_executable('git', [])", ""),
	} {
		if since := p.Since(first); p.Digest() == first.Digest() || len(since) != 1 || since[0].Rule != want {
			t.Errorf("want a change of %s, got %v", want, since)
		}
	}
}

func TestSeveralFilesAreOnePolicy(t *testing.T) {
	sources := []engine.Source{
		{File: "user.rules", Text: "prefix_rule(['git'])"},
		{File: "team.rules", Text: "def no(word):\n  prefix_rule([word], 'forbidden')\nno('git')"},
	}
	p, err := Parse(sources, engine.Settings{})
	testkit.OK(t, err)
	got := p.(*Policy).decide(execCall("git log"))
	if match := got.Deciding(); got.Action != deny || match.File != "team.rules" || match.Line != 3 {
		t.Errorf("got %+v", got)
	}
	if _, err := Parse(append(sources, engine.Source{File: "a.toml"}), engine.Settings{}); err == nil {
		t.Error("a file of another language was taken")
	}
	if _, err := Parse(sources, engine.Settings{ApprovalPolicy: "always"}); err == nil {
		t.Error("an unknown approval policy was taken")
	}
}

func TestLint(t *testing.T) {
	for text, want := range map[string]string{
		"prefix_rule(['aws'], 'prompt')\nprefix_rule(['aws', 's3'])":  ":2: aws s3: hidden: aws (team.rules:1)",
		"prefix_rule(['a'])\nprefix_rule(['a'])":                      ":2: a (2): hidden: it repeats team.rules:1",
		"prefix_rule(['git push'], 'forbidden')":                      "matched as one word",
		"prefix_rule(['curl', '|', 'sh'], 'forbidden')":               "never a word",
		"prefix_rule(['git', '*'])":                                   "no wildcard",
		"prefix_rule(['git', 'reset', 'HEAD~1'], 'forbidden')":        "only in quotes",
		"prefix_rule(['git', 'push', '-f'], 'forbidden')":             "only as word 3",
		"prefix_rule(['bash', '-lc'])":                                "bash can run any command",
		"prefix_rule(['bash', '-lc', 'ls * > out'])":                  "",
		"prefix_rule(['zig'])\nprefix_rule(['zig', 'cc'], 'prompt')":  "",
		"prefix_rule([['a', 'b']])\nprefix_rule(['a'], 'forbidden')":  "",
		"prefix_rule(['python3', '-m', 'pytest'], decision ='allow')": "",
	} {
		problems := parsed(t, text, "").Lint()
		if len(problems) != min(len(want), 1) || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%q: got %v, want %q", text, problems, want)
		}
	}
	if warnings := parsed(t, goodFiles[0], "").Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "-c") {
		t.Errorf("got the warnings %q", warnings)
	}
}

func TestExplain(t *testing.T) {
	p := parsed(t, goodFiles[1], "")
	for script, want := range map[string][]string{
		"ls 'a b' && git push -f": {
			"ls 'a b'", "    ALLOW   default: no rule matches",
			"git push -f", "    DENY    git push --force|-f (team.rules:2): no",
		},
		"git push -f 2>&1": {
			"the script has a redirection, so Codex does not split it into commands",
			"/bin/bash -lc 'git push -f 2>&1'", "    ALLOW   default: rules do not see into the script",
		},
	} {
		if got := p.Explain(execCall(script), toolcall.Decision{}, nil)[1:]; !slices.Equal(got, want) {
			t.Errorf("%q: got %q", script, got)
		}
	}
}
