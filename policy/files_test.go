package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// inFolderWith makes the current folder, which is also the home folder, one that holds the files.
func inFolderWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", ".")
	for name, text := range files {
		testkit.OK(t, os.MkdirAll(filepath.Dir(name), 0o755))
		testkit.OK(t, os.WriteFile(name, []byte(text), 0o644))
	}
}

func emptyObjects(names string) map[string]string {
	files := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		files[name] = "{}"
	}
	return files
}

func TestAListOrAFolderGivesTheFilesThatItsEngineWouldRead(t *testing.T) {
	inFolderWith(t, emptyObjects(`a.json b.json a,b.json
		.claude/settings.json .claude/settings.local.json .claude/stats.json .claude/plugins/x/other.rego
		.codex/config.toml .codex/rules/b.rules .codex/rules/a.rules .codex/rules/.#a.rules .codex/rules/a.rules.bak
		.gemini/policies/p.toml .gemini/policies/.local.toml .claude/.air.toml
		opa/main.rego opa/main_test.rego opa/lib/x.rego opa/data.yaml opa/input.json opa/.git/old.rego
		deep/authz/main.rego
		cedar/p.cedar cedar/entities.json cedar/schema.json`))
	for list, want := range map[string]string{
		"b.json,a.json":             "b.json a.json",
		"a.json, ~/b.json":          "a.json b.json",
		"a,b.json":                  "a,b.json",
		"a.json,./a.json":           "a.json",
		"a.json,.claude":            "a.json .claude/settings.json .claude/settings.local.json",
		".codex":                    ".codex/rules/a.rules .codex/rules/b.rules",
		".gemini/":                  ".gemini/policies/.local.toml .gemini/policies/p.toml",
		"opa":                       "opa/lib/x.rego opa/main.rego opa/data.yaml",
		"deep":                      "deep/authz/main.rego",
		"cedar,cedar/entities.json": "cedar/p.cedar cedar/entities.json",
	} {
		sources, err := readSources(list)
		testkit.OK(t, err)
		var files []string
		for _, source := range sources {
			files = append(files, source.File)
		}
		if got := strings.Join(files, " "); got != want {
			t.Errorf("%s gives %s, want %s", list, got, want)
		}
	}
}

func TestDataInASubfolderStandsUnderItsPath(t *testing.T) {
	inFolderWith(t, map[string]string{"opa/p.rego": "", "opa/shop/limits/data.json": "{\n\"most\": 100}"})
	sources, err := readSources("opa")
	testkit.OK(t, err)
	if got := sources[1].Text; got != "{\"shop\":{\"limits\":{\n\"most\": 100}}}" {
		t.Errorf("the data is %s", got)
	}
}

func TestMistakesInNamingAPolicySayWhatToDo(t *testing.T) {
	files := emptyObjects("a.rego b.toml mixed/a.rules mixed/a.cedar own/a.yaml own/b.yaml nested/p.rego")
	files["nested/limits/data.yaml"] = "most: [100"
	files["rego.yaml"] = "package main\n\ndeny contains \"NO\" if input.tool == \"rm\"\n"
	for _, name := range []string{"1", "2", "3", "4", "5"} {
		files["large/"+name+".rules"] = strings.Repeat("#", 1<<20)
	}
	inFolderWith(t, files)
	for list, want := range map[string]string{
		"a.rego,":               "without spaces",
		"a.rego,missing.json":   "open missing.json: no such file",
		"a.rego,b.toml":         "a.rego is for Rego and b.toml is for Gemini CLI",
		"mixed":                 "both Cedar (mixed/a.cedar) and Codex (mixed/a.rules)",
		"own":                   "name the policy's file",
		"own/a.yaml,own/b.yaml": "one file",
		"nested":                "nested/limits/data.yaml:1",
		"rego.yaml":             "end its name in .rego",
		"large":                 "at most 1,000 files and 4 MiB",
	} {
		if _, err := Load(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", list, err, want)
		}
	}
	if _, err := Load("a.rego", WithSettings(engine.Settings{Home: "mei"})); err == nil ||
		!strings.Contains(err.Error(), "absolute") {
		t.Errorf("a relative home gives %v", err)
	}
}

func TestOwnRulesMayHaveAnyFileName(t *testing.T) {
	for _, name := range []string{"p.rules", "p.toml", "p.rego", "p.cedar", "settings.json"} {
		p, err := Parse(name, `{"rules": [{"type": "tool_blocklist", "blocked": ["rm"]}]}`)
		testkit.OK(t, err)
		if p.Terms().Language != "" || len(p.Rules()) != 1 {
			t.Errorf("%s is read as %q, with %d rules", name, p.Terms().Language, len(p.Rules()))
		}
	}
}

func TestGeminiFilesThatWouldNotBeLoadedAreDoubted(t *testing.T) {
	const denial = "[[rule]]\ntoolName = 'glob'\ndecision = 'deny'\npriority = 1\n"
	inFolderWith(t, map[string]string{
		".gemini/policies/own.toml": denial, "app/.gemini/policies/team.toml": denial, "linking/own.toml": denial,
	})
	home, err := os.Getwd()
	testkit.OK(t, err)
	testkit.OK(t, os.Symlink("../.gemini/policies/own.toml", "linking/a.toml"))
	for list, want := range map[string]string{".gemini": "", "app/.gemini": "workspace", "linking": "symbolic link"} {
		p, err := Load(list, WithSettings(engine.Settings{Home: home}))
		testkit.OK(t, err)
		got := ""
		for _, doubt := range Doubts(nil, p) {
			got += doubt.Text
		}
		if len(p.Rules()) != 1 || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: %d rules, doubts %q", list, len(p.Rules()), got)
		}
	}
}
