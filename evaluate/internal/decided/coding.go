package decided

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Coding says whose call it was, in a run on a coding agent's permissions. An empty field is not known.
type Coding struct {
	Developer, Repository, Mode string
	// Approval is toolcall.Approved or toolcall.Refused, where the record has a person's answer.
	Approval string
}

// CodingOf works that out from a record's fields. Source is the path of its file.
func CodingOf(principal, source, cwd string, client toolcall.Coding) Coding {
	project := strings.ReplaceAll(cmp.Or(client.ProjectDir, cwd), `\`, "/")
	return Coding{
		Developer:  cmp.Or(principal, developerOf(source, project)),
		Repository: repositoryOf(project),
		Mode:       strings.Trim(client.PermissionMode+", "+client.SandboxMode, ", "),
		Approval:   client.Approval,
	}
}

var (
	homeFolder = regexp.MustCompile(`^(?:\w:)?/(?:home|Users)/([^/]+)`)
	// collectedIn finds the folder above an agent's own layout, as in logs/mei/projects/-home-mei-shop/1.jsonl.
	collectedIn = regexp.MustCompile(`([^/]+)/(?:\.claude/|\.codex/|\.gemini/|projects/-|sessions/20\d\d/|-[\w.]+-)`)
	worktree    = regexp.MustCompile(`/(?:\.claude/worktrees|\.worktrees)/.*`)
)

// sharedHomes are the accounts of containers and CI machines, which tell nobody apart.
var sharedHomes = []string{"", "coder", "codespace", "dev", "node", "runner", "ubuntu", "user", "vscode"}

// developerOf goes by the folder that the transcript was collected in, and by the home folder that the agent worked in.
// Where the two differ it gives both, since either may be common to several people.
func developerOf(source, project string) string {
	home, folder := firstGroup(homeFolder, project), firstGroup(collectedIn, source)
	shared := slices.Contains(sharedHomes, home)
	if folder == "" && shared && path.IsAbs(source) {
		folder = path.Base(path.Dir(source))
	}
	switch {
	case folder == "" || folder == home:
		return home
	case home == "":
		return folder
	}
	return folder + " (" + home + ")"
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// repositoryOf is the project folder's own name, which is the same on each developer's machine.
func repositoryOf(project string) string {
	if project == "" {
		return ""
	}
	return path.Base(worktree.ReplaceAllString(project, ""))
}
