package safety

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func grantOf(text string) Grant {
	words, open := strings.CutSuffix(text, " *")
	return Grant{Words: strings.Fields(words), Open: open}
}

func TestSafe(t *testing.T) {
	for command, want := range map[string]string{
		"npm test -- -u": "npm test *", "npm run build --watch": "npm run build *", "git commit -m x": "git commit *",
		"python3.12 -m pytest a": "python3.12 -m pytest *", "uv run pytest -k a": "uv run pytest *",
		"npx tsc -b": "npx tsc *", "gh pr view 3": "gh pr view *", ".venv/bin/ruff check": ".venv/bin/ruff *",
		"make": "make", "make build test": "make build test", "mise run test:ci": "mise run test:ci",
		"git branch": "git branch", "git branch --list a": "git branch --list *",

		"bash ci/test.sh": "", "python -c 1": "", "python -m pip install x": "", "sudo npm test": "",
		"uv run python": "", "uv run --with x pytest": "", "npx cat": "", "git -C x push": "", "gh pr create": "",
		"git branch -D x": "", "make build deploy": "", "npm run build:publish": "", "/tmp/go test": "",
		"rg --pre x": "", "sed -n 1p a": "", "npm install left-pad": "", "unknown test": "", "": "",
	} {
		got, _ := Safe(strings.Fields(command), true)
		if fmt.Sprint(got) != fmt.Sprint(grantOf(want)) {
			t.Errorf("%s: got %v, want %q", command, got, want)
		}
	}
}

func TestRisks(t *testing.T) {
	for grant, want := range map[string]Harm{
		"git *": Publishes, "git -C x push": Publishes, "gh pr *": Publishes, "gh pr comment --body-file *": Publishes,
		"timeout 5 git push *": Publishes, "git branch *": Destroys, "git branch -D old": Destroys,
		"/bin/rm -rf x": Destroys, "curl *": Downloads, "python3 -m pip *": Downloads, "npm install *": Downloads,
		"python3 *": RunsAnything, "bash -lc *": RunsAnything, "uv run *": RunsAnything, "env A=1 *": RunsAnything,
		"/tmp/shop-test enable *": Shared, "/var/../tmp/a": Shared, "python /tmp/a.py": Shared,

		"git branch": "", "git branch --list *": "", "git log *": "", "npm install": "", "make *": "",
		"python build.py *": "", "npx tsc *": "", "command -v *": "", "node --version *": "", "/tmpl/a *": "",
	} {
		var got Harm
		if risks := grantOf(grant).Risks(); risks != nil {
			got = risks[0].Harm
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", grant, got, want)
		}
	}
}

func TestNoSafeGrantAdmitsAHarmfulCommand(t *testing.T) {
	var words []string
	for i, r := range table {
		words = slices.Concat(words, slices.Concat(starts[i]...), strings.Fields(r.only))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		choices := spellings(starts[random.IntN(len(starts))])
		command := choices[random.IntN(len(choices))]
		for range random.IntN(3) {
			command = append(command, words[random.IntN(len(words))])
		}
		grants, safe := Grants(command, true)
		for _, g := range grants {
			if !slices.Equal(g.Words, command[:len(g.Words)]) || safe && g.Risks() != nil {
				t.Fatalf("%q: granted %v, which admits %v", command, g, g.Risks())
			}
		}
	}
	for i, r := range table {
		for _, command := range spellings(starts[i]) {
			if g, safe := Safe(command, true); r.harm != "" && safe && (g.Open || r.only == "") {
				t.Errorf("%q is both safe and harmful", command)
			}
		}
	}
}
