package claude

import (
	"cmp"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Stand-ins for folders that a call does not tell. Paths below one can still be compared with each other.
const (
	unknownMark = "/\x00"
	unknownCwd  = unknownMark + "/cwd/cwd/cwd/cwd/cwd/cwd/cwd/cwd" // deep, so that ../.. stays below the mark
	unknownHome = unknownMark + "/home/home"
)

// worktrees holds the copies of a repository that sessions work in. Each is a project of its own.
const worktrees = "/.claude/worktrees/"

// A place is where a call was made. The project is the folder in which its session started.
type place struct {
	cwd, project, home string
	// homeAssumed says that cwd is in no home folder, so that the agent may have had another.
	homeAssumed bool
	// windows says that a backslash separates folders.
	windows bool
}

func placeOf(call *toolcall.Call, settings engine.Settings) place {
	cwd := folderOr(call.Cwd, unknownCwd)
	home := folderOr(settings.HomeOf(cwd), unknownHome)
	const drive = len("/c")
	if len(cwd) > drive && strings.HasPrefix(cwd[drive:], "/Users/") {
		home = cwd[:drive] + settings.HomeOf(cwd[drive:])
	}
	project := folderOr(gjson.Get(string(call.Extra), "project_dir").Str, cwd)
	if repository, rest, inWorktree := strings.Cut(cwd, worktrees); inWorktree {
		name, _, _ := strings.Cut(rest, "/")
		project = repository + worktrees + name
	}
	return place{
		cwd: cwd, home: home, project: project, homeAssumed: holds(home, cwd) != yes,
		windows: slashed(call.Cwd) != call.Cwd,
	}
}

func folderOr(folder, unknown string) string {
	folder = slashed(folder)
	if path.IsAbs(folder) {
		return path.Clean(folder)
	}
	return unknown
}

// slashed spells a Windows path as Claude Code does: C:\Users is /c/Users.
func slashed(name string) string {
	if len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/') {
		return "/" + strings.ToLower(name[:1]) + strings.ReplaceAll(name[2:], `\`, "/")
	}
	return name
}

// resolve makes a name absolute and clean.
func (p place) resolve(folder, name string) string {
	name = slashed(name)
	if p.windows {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	switch {
	case name == "~" || strings.HasPrefix(name, "~/"):
		return path.Join(p.home, name[1:])
	case path.IsAbs(name):
		return path.Clean(name)
	}
	return path.Join(folder, name)
}

// lacking says which unknown folder, if any, keeps a file from being placed.
func (p place) lacking() string {
	switch {
	case p.cwd == unknownCwd:
		return "the call has no cwd"
	case p.home == unknownHome:
		return "the home folder is not known; give --home"
	}
	return ""
}

// otherHome is the home folder that holds a file, if that may have been the agent's and is not the one assumed.
func (p place) otherHome(file string) string {
	if home := (engine.Settings{}).HomeOf(file); p.homeAssumed && home != p.home {
		return home
	}
	return ""
}

func isPlaced(file string) bool { return !strings.HasPrefix(file, unknownMark) }

// below is a file's path from a folder, if it is in that folder or is that folder.
func below(folder, file string) (string, bool) {
	if file == folder {
		return "", true
	}
	return strings.CutPrefix(file, strings.TrimSuffix(folder, "/")+"/")
}

// holds is how surely a file is in a folder.
func holds(folder, file string) fit {
	_, inside := below(folder, file)
	return max(surely(inside), possibly(isPlaced(folder) != isPlaced(file)))
}

// An anchor is the folder at which a pattern starts, spelt as in a rule.
type anchor string

const (
	atRoot    anchor = "//"
	atHome    anchor = "~/"
	atProject anchor = "/"
	atCwd     anchor = "./"
)

// A pathPattern is the specifier of a Read or Edit rule: a line of a .gitignore file, after an anchor.
type pathPattern struct {
	anchor anchor
	// glob matches what the rule names. contents also matches all below that, and folded does so in lower case.
	glob, contents, folded string
	// literal is in every path that the pattern matches, once that is in lower case.
	literal string
	// onlyContents says that the rule was written for what is in a folder. negated says that it starts with !.
	onlyContents, negated bool
}

func parsePathPattern(specifier string, action toolcall.Action, s scope) *pathPattern {
	p := &pathPattern{anchor: atCwd}
	specifier, p.negated = strings.CutPrefix(strings.TrimSpace(specifier), "!")
	for _, a := range []anchor{atRoot, atHome, atProject, atCwd} {
		if rest, ok := strings.CutPrefix(specifier, string(a)); ok {
			p.anchor, specifier = a, rest
			break
		}
	}
	if p.anchor == atProject && s == user {
		p.anchor, specifier = atHome, ".claude/"+specifier
	}
	specifier = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(specifier) // .gitignore has no alternatives
	if action != toolcall.Allow && !doublestar.ValidatePattern(specifier) {  // it still guards that very path
		specifier = strings.NewReplacer("[", `\[`, "]", `\]`).Replace(specifier)
	}
	name, starred := strings.CutSuffix(specifier, "/**")
	p.glob = cmp.Or(strings.TrimRight(name, "/"), "**")
	p.onlyContents = starred
	if p.anchor == atCwd && !strings.Contains(p.glob, "/") && p.glob != "**" && (!starred || action != toolcall.Allow) {
		p.glob = "**/" + p.glob
	}
	p.contents = p.glob + "/**"
	if p.glob == "**" {
		p.contents = p.glob
	}
	p.folded = strings.ToLower(p.contents)
	p.literal = longestLiteral(p.folded)
	return p
}

// String is the same for patterns that differ only in spelling.
func (p *pathPattern) String() string {
	text := string(p.anchor) + p.glob
	if p.onlyContents {
		text += "/**"
	}
	if p.negated {
		return "!" + text
	}
	return text
}

// example is a path that the pattern matches, unless it has a class of characters.
func (p *pathPattern) example() string {
	name := strings.NewReplacer("**/", "", "**", "x", "*", "x", "?", "x", `\`, "").Replace(p.glob)
	if p.onlyContents {
		name += "/x"
	}
	return map[anchor]string{atRoot: "/", atHome: "~/"}[p.anchor] + name
}

func (p *pathPattern) fit(at place, file string) fit {
	switch p.anchor {
	case atRoot:
		f := p.fitBelow("/", file)
		rest, inHome := below(at.home, file)
		if other := at.otherHome("/" + p.glob); f == no && inHome && other != "" {
			return min(p.fitBelow("/", path.Join(other, rest)), maybe)
		}
		return f
	case atHome:
		f := p.fitBelow(at.home, file)
		if other := at.otherHome(file); f == no && other != "" {
			return min(p.fitBelow(other, file), maybe)
		}
		return f
	case atProject:
		return p.fitBelow(at.project, file)
	default:
		f := p.fitBelow(at.cwd, file)
		if f == no && at.project != at.cwd { // the manual's "current directory" may not follow a cd
			return min(p.fitBelow(at.project, file), maybe)
		}
		return f
	}
}

func (p *pathPattern) fitBelow(folder, file string) fit {
	rest, inside := below(folder, file)
	switch {
	case isPlaced(folder) && !isPlaced(file):
		anywhere := inside && strings.HasPrefix(p.glob, "**") && p.matches(rest) == yes
		return max(surely(anywhere), maybe)
	case inside:
		return p.matches(rest)
	case isPlaced(folder):
		return no
	}
	return possibly(doublestar.MatchUnvalidated("**/"+p.folded, strings.ToLower(file[1:])))
}

// matches is unsure where only the letter case differs.
func (p *pathPattern) matches(name string) fit {
	if name == "" {
		return surely(p.glob == "**")
	}
	if p.matchesExactly(name) {
		return yes
	}
	lower := strings.ToLower(name)
	return possibly((lower != name || p.folded != p.contents) && doublestar.MatchUnvalidated(p.folded, lower))
}

func (p *pathPattern) matchesExactly(name string) bool {
	return doublestar.MatchUnvalidated(p.glob, name) || doublestar.MatchUnvalidated(p.contents, name)
}
