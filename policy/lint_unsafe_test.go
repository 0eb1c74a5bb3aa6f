package policy_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
)

func TestLintWarnsOfUnsafeAllowRules(t *testing.T) {
	example := regexp.MustCompile("allows `([^`]*)`")
	for rules, want := range map[string]string{
		`"allow": ["Bash(gh pr:*)"]`:                                 "gh pr create",
		`"allow": ["Bash(git branch*)"]`:                             "git branch -D",
		`"allow": ["Bash(git pu*)"]`:                                 "git push",
		`"allow": ["Bash(git * main)"]`:                              "git push",
		`"allow": ["Bash(/tmp/*)"]`:                                  "/tmp/",
		`"allow": ["Bash(cargo *)"]`:                                 "cargo publish",
		`"allow": ["Bash(curl example.com)"]`:                        "curl example.com",
		`"allow": ["Bash(git *)"], "ask": ["Bash(git push *)"]`:      "git clean",
		`"allow": ["Bash(git log*)", "Bash(go test:*)", "Bash(ls)"]`: "",
		`"allow": ["Bash(find *)"]`:                                  "", // such a rule does not cover -exec
		`prefix_rule(["gh", "pr", ["view", "merge"]])`:               "gh pr merge",
		`prefix_rule(["/tmp/tool"])`:                                 "/tmp/tool",
		`prefix_rule(["git", "status"])`:                             "",
	} {
		file, text := "a.rules", rules
		if rules[0] == '"' {
			file, text = "settings.json", `{"permissions": {`+rules+`}}`
		}
		p, err := policy.Parse(file, text)
		testkit.OK(t, err)
		got := ""
		if match := example.FindStringSubmatch(fmt.Sprint(p.Lint())); match != nil {
			got = match[1]
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", rules, got, want)
		}
	}
}
