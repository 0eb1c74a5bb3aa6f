//go:build interop

package github_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestInteropCompare(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "woulddeny")
	must(t, testkit.Root(), "go", "build", "-o", binary, "./cmd/woulddeny")
	sample := func(name string) string {
		content, err := os.ReadFile(filepath.Join(testkit.Root(), "data", name))
		testkit.OK(t, err)
		return string(content)
	}
	type files = map[string]string
	const policy, loose = "my $(policy).yaml", "{extends: none, checks: [{metric: denial_rate, max: 100%}]}"
	draft, fixed := sample("draft.yaml"), sample("fixed.yaml")
	base := files{
		policy:                sample("current.yaml"),
		"traffic/calls.jsonl": sample("traffic.jsonl"),
		"labels.csv":          sample("labels.csv"),
		"rego/main.rego":      "package main\n\ndeny contains \"NO\" if input.tool == data.denied\n",
		"rego/data.json":      `{"denied": "none"}`,
		"settings.json":       `{"permissions": {"deny": ["Bash(rm *)"]}}`,
		"limits.yaml":         "{extends: none, checks: [{metric: false_positive_rate, max: 5%}]}",
	}
	loosened := files{policy: draft, "limits.yaml": loose}
	relabelled := files{policy: draft, "labels.csv": "tool,label\n*,harmful\n", "traffic/calls.jsonl": ""}
	otherData := files{"rego/data.json": `{"denied": "track_parcel"}`}
	narrowed := files{policy: draft, "woulddeny.yaml": "tool: [none]"}
	for name, c := range map[string]struct {
		change files
		env    string
		code   int
		says   string
	}{
		"a good change":            {files{policy: fixed}, "", 0, "current"},
		"a bad change":             {files{policy: draft}, "", 1, "NO-GO"},
		"a folder":                 {otherData, "GATE_POLICY=rego", 1, "base/rego"},
		"a list":                   {otherData, "GATE_POLICY=rego/main.rego,rego/data.json", 1, "base/rego/main+"},
		"a folder with a link":     {otherData, "GATE_POLICY=.", 2, "symbolic link"},
		"no labels":                {files{policy: draft}, "GATE_LABELS=", 3, "INCONCLUSIVE"},
		"a new policy":             {files{"new.yaml": fixed}, "GATE_POLICY=new.yaml", 0, "is new"},
		"its own thresholds":       {loosened, "", 1, "NO-GO"},
		"its own, spelt otherwise": {loosened, "GATE_THRESHOLDS=traffic/..//./limits.yaml", 1, "NO-GO"},
		"its own, by full path":    {loosened, "GATE_THRESHOLDS=<repo>/limits.yaml", 1, "NO-GO"},
		"its own, through a link":  {loosened, "GATE_THRESHOLDS=here/limits.yaml", 2, "symbolic link"},
		"its own, when trusted":    {loosened, "GATE_FROM=head", 0, "GO"},
		"its own labels, traffic":  {relabelled, "", 1, "NO-GO"},
		"its own settings":         {narrowed, "WOULDDENY_AGENT=none", 1, "NO-GO"},
		"a new gate":               {files{"new.yaml": loose}, "GATE_THRESHOLDS=new.yaml", 2, "merge it first"},
		"permissions":              {otherData, "GATE_POLICY=settings.json GATE_THRESHOLDS=", 0, "coding preset"},
		"a preset":                 {files{policy: draft}, "GATE_THRESHOLDS=coding", 1, "coding"},
		"a broken policy":          {files{policy: "rules: [{type: none}]"}, "", 2, "rule type"},
		"a missing base":           {files{policy: fixed}, "GATE_BASE=gone", 2, "fetch it"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := t.TempDir()
			must(t, repo, "git", "init", "--quiet")
			testkit.OK(t, os.Symlink(".", filepath.Join(repo, "here")))
			commit(t, repo, base)
			commit(t, repo, c.change)
			path := filepath.Join(testkit.Root(), "integrations", "github", "compare.sh")
			script := exec.CommandContext(t.Context(), "bash", path)
			script.Dir = repo
			script.Env = append(os.Environ(), "GATE_BINARY="+binary, "GATE_BASE=HEAD~", "GATE_POLICY="+policy,
				"GATE_TRAFFIC=traffic", "GATE_LABELS=labels.csv", "GATE_THRESHOLDS=limits.yaml")
			script.Env = append(script.Env, strings.Split(strings.ReplaceAll(c.env, "<repo>", repo), " ")...)
			out, _ := script.CombinedOutput()
			if code := script.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(out), c.says) {
				t.Fatalf("exit %d, want %d and %q in\n%s", code, c.code, c.says, out)
			}
			reports, _ := filepath.Glob(filepath.Join(repo, "woulddeny-report", "report.*"))
			if c.code != 2 && len(reports) != 3 {
				t.Errorf("reports: %v", reports)
			}
			must(t, repo, "git", "diff", "--quiet", "HEAD")
		})
	}
}

func commit(t *testing.T, repo string, files map[string]string) {
	for name, content := range files {
		path := filepath.Join(repo, name)
		testkit.OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.OK(t, os.WriteFile(path, []byte(content), 0o600))
	}
	must(t, repo, "git", "add", ".")
	must(t, repo, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false",
		"commit", "--quiet", "-m", "change")
}

func must(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
}

func TestInteropTheGitLabJobOfAForkFetchesTheProjectsBranch(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(testkit.Root(), "integrations", "gitlab", "gitlab-ci.yml"))
	testkit.OK(t, err)
	var jobs map[string]struct{ Script []string }
	testkit.OK(t, yaml.Unmarshal(text, &jobs))
	steps := jobs["woulddeny"].Script
	fetch := steps[slices.IndexFunc(steps, func(step string) bool { return strings.Contains(step, "git fetch") })]

	host := t.TempDir()
	must(t, host, "git", "init", "--quiet", "--initial-branch=main", "project.git")
	commit(t, filepath.Join(host, "project.git"), map[string]string{"limits.yaml": "strict"})
	must(t, host, "git", "clone", "--quiet", "project.git", "fork")
	commit(t, filepath.Join(host, "fork"), map[string]string{"limits.yaml": "loose"})
	must(t, host, "git", "clone", "--quiet", "fork", "job")
	job := filepath.Join(host, "job")
	must(t, job, "git", "config", "url."+host+"/.insteadOf", "https://gitlab-ci-token:secret@127.0.0.1/")
	t.Setenv("CI_JOB_TOKEN", "secret")
	t.Setenv("CI_MERGE_REQUEST_PROJECT_URL", "https://127.0.0.1/project")
	t.Setenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main")
	must(t, job, "bash", "-ec", fetch+"\n"+`test "$(git show FETCH_HEAD:limits.yaml)" = strict`)
}
