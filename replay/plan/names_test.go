package plan

import (
	"strings"
	"testing"
)

func TestPoliciesGetTheShortestNamesThatTellThemApart(t *testing.T) {
	for lists, want := range map[string]string{
		"old-settings.json .claude/settings.json":             "old-settings settings",
		"old/settings.json new/settings.json":                 "old/settings new/settings",
		"old/.claude/settings.json new/.claude/settings.json": "old/.claude/settings new/.claude/settings",
		"/dev/fd/63 settings.json":                            "piped settings",
		"p.rego,old.json p.rego,new.json":                     "p+old p+new",
		"old/.claude new/.claude/ rules":                      "old/.claude new/.claude rules",
		"a/settings.json ./a/settings.json":                   "settings settings",
	} {
		all := strings.Fields(lists)
		var names []string
		for _, list := range all {
			names = append(names, nameAmong(list, all))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s are named %s, want %s", lists, got, want)
		}
	}
}
