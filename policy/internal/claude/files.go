package claude

import (
	"path"
	"slices"
	"strings"
)

const acceptedEdit = "the mode accepts edits in the working directories"

// No allow rule approves a write to these folders and files.
var (
	protectedFolders = strings.Fields(
		".git .config/git .vscode .idea .husky .cargo .devcontainer .yarn .mvn .claude")
	protectedFiles = strings.Fields(`.gitconfig .gitmodules .bashrc .bash_profile .bash_login .bash_aliases .bash_logout
		.zshrc .zprofile .zshenv .zlogin .zlogout .profile .envrc .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs
		.pnpmfile.cjs bunfig.toml .bunfig.toml .bazelrc .bazelversion .bazeliskrc .pre-commit-config.yaml lefthook.yml
		lefthook.yaml .lefthook.yml .lefthook.yaml gradle-wrapper.properties maven-wrapper.properties .devcontainer.json
		.ripgreprc pyrightconfig.json .mcp.json .claude.json`)
)

// findPath looks for a Read or Edit rule on a file.
func (q *request) findPath(rules []*rule, tool, file string) found {
	fits := func(negated bool) func(*rule) fit {
		return func(r *rule) fit {
			if r.tool != tool || r.path == nil || r.path.negated != negated {
				return no
			}
			return r.path.fit(q.place, file)
		}
	}
	f := find(rules, fits(false))
	if f.fit == maybe {
		f.lacking = q.lacking()
		if f.lacking == "" && (q.otherHome(file) != "" || q.otherHome("/"+f.rule.path.glob) != "") {
			f.lacking = "it depends on which folder was the agent's home; give --home"
		}
	}
	if f.fit == yes && find(rules, fits(true)).fit != no {
		f.fit, f.lacking = maybe, "a rule with ! may make an exception, which is not modelled"
	}
	return f
}

// barelyDenied is the doubt that a bare Read or Edit denial casts on what other tools do to files.
func (q *request) barelyDenied(tool string) ruling {
	return find(q.deny, func(r *rule) fit { return possibly(r.tool == tool && r.bare()) }).at(denies)
}

// inWorkingDirectories is whether a file is in the project or an additional directory, as the allowance of that name.
func (q *request) inWorkingDirectories(file, name string) found {
	inside := holds(q.project, file)
	for _, directory := range q.directories {
		inside = max(inside, holds(q.resolve(q.project, directory.text), file))
	}
	// A session that has left its project was given that folder too, or a person let it go there.
	inside = max(inside, min(holds(q.cwd, file), maybe))
	if inside == maybe {
		return found{fit: maybe, builtin: "working directories", lacking: q.lacking()}
	}
	return found{fit: inside, builtin: name}
}

// mayBeOwnFile reports whether a file may hold the session's plan, memory, saved results or scratch work, which
// Claude Code uses without asking.
func (q *request) mayBeOwnFile(file string) bool {
	for _, start := range []string{
		q.home + "/.claude/plans/", q.home + "/.claude/projects/", "/tmp/claude", "/private/tmp/claude",
	} {
		if strings.HasPrefix(file, start) {
			return true
		}
	}
	return false
}

const ownFileDoubt = "the file may be one of the session's own, which Claude Code uses without asking"

func (q *request) readFile(file string) ruling {
	restricted := q.findPath(q.deny, read, file).at(denies).and(q.findPath(q.ask, read, file).at(insists))
	return restricted.and(q.readAccess(file))
}

// readAccess is the ruling on reading a file that no rule restricts. Leave to edit a file is leave to read it.
func (q *request) readAccess(file string) ruling {
	v := byDefault(prompts, "the path is outside the working directories")
	if q.mayBeOwnFile(file) {
		v = perhaps(prompts, ownFileDoubt)
	}
	v = v.unless(q.inWorkingDirectories(file, "reading in the working directories"))
	if v.most == runs {
		return v
	}
	return v.unless(q.findPath(q.allow, read, file)).unless(q.findPath(q.allow, edit, file))
}

func (q *request) editFile(file string) ruling {
	v := q.findPath(q.deny, edit, file).at(denies).and(q.findPath(q.ask, edit, file).at(insists))
	if q.tool != "NotebookEdit" {
		v = v.and(q.findPath(q.deny, read, file).at(denies)).and(q.barelyDenied(read))
	}
	return v.and(q.writeAccess(file))
}

// writeAccess is the ruling on writing a file that no rule restricts.
func (q *request) writeAccess(file string) ruling {
	switch {
	case q.mayBeOwnFile(file):
		return perhaps(protects, ownFileDoubt)
	case isProtected(file):
		return byDefault(protects, "the path is protected")
	}
	v := byDefault(prompts, noRule).unless(q.findPath(q.allow, edit, file))
	if q.acceptsEdits() {
		return v.unless(q.inWorkingDirectories(file, acceptedEdit))
	}
	return v
}

func (p *Policy) acceptsEdits() bool { return p.mode.text == acceptEdits || p.mode.text == auto }

func isProtected(file string) bool {
	file = strings.ReplaceAll(strings.ToLower(file), worktrees, "/")
	return slices.Contains(protectedFiles, path.Base(file)) ||
		slices.ContainsFunc(protectedFolders, func(folder string) bool {
			return strings.Contains(file+"/", "/"+folder+"/")
		})
}

// isCritical reports whether removing a file, or all that a closing * matches, always needs a person's approval.
func (q *request) isCritical(file string) bool {
	file, isGlob := strings.CutSuffix(file, "/*")
	if strings.Count(file, "/") <= 1 || file == q.home || holds(file, q.project) == yes {
		return true
	}
	return isGlob && slices.ContainsFunc(q.directories, func(directory entry) bool {
		return holds(file, q.resolve(q.project, directory.text)) == yes
	})
}
