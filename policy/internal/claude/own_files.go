package claude

import (
	"path"
	"regexp"
	"strings"
)

// Claude Code uses some files of its own without asking, wherever the project is:
//
//	~/.claude/plans/NAME.md                             read and written
//	~/.claude/projects/PROJECT/memory/                  read and written
//	~/.claude/projects/PROJECT/, ~/.claude/tasks/       read
//	/tmp/claude-UID/PROJECT/SESSION/scratchpad/         read and written
//	/tmp/claude-UID/PROJECT/                            read
const ownFiles = "the session's own files"

var (
	temporaryFile   = regexp.MustCompile(`^(?:/private)?/tmp/claude(?:-\d+)?/(.+)`)
	notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)
)

// ownFile is whether a file is one of those, for reading or for writing.
func (q *request) ownFile(file string, use access) found {
	return found{
		fit: q.ownFit(file, use), builtin: ownFiles, lacking: "the file may belong to this project or to another",
	}
}

func (q *request) ownFit(file string, use access) fit {
	if !strings.Contains(file, "claude") {
		return no
	}
	if match := temporaryFile.FindStringSubmatch(file); match != nil {
		name, rest, _ := strings.Cut(match[1], "/")
		_, inSession, _ := strings.Cut(rest, "/")
		return min(q.namesProject(name), surely(use == reading || holds("scratchpad", inSession) == yes))
	}
	inside, ok := below(q.home+"/.claude", file)
	if !ok {
		return no
	}
	folder, rest, _ := strings.Cut(inside, "/")
	switch folder {
	case "plans":
		return surely(path.Ext(rest) == ".md" && !strings.Contains(rest, "/"))
	case "tasks":
		return surely(use == reading)
	case "projects":
		name, rest, _ := strings.Cut(rest, "/")
		if holds("memory", rest) == yes {
			return max(q.namesProject(name), maybe) // a worktree shares the memory of its repository
		}
		return min(q.namesProject(name), surely(use == reading))
	}
	return no
}

// namesProject is whether Claude Code gave a folder its name after this session's project.
func (q *request) namesProject(name string) fit {
	if q.cwd == unknownCwd || q.windows {
		return maybe
	}
	repository, _, _ := strings.Cut(q.project, worktrees)
	for _, folder := range []string{q.project, repository, q.cwd} {
		if name == notAlphanumeric.ReplaceAllString(folder, "-") {
			return yes
		}
	}
	return no
}
