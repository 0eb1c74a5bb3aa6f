package claude

import (
	"path"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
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
	lower, placed := strings.ToLower(file), isPlaced(file)
	fits := func(negated bool) func(*rule) fit {
		return func(r *rule) fit {
			if r.path == nil || r.path.negated != negated || r.tool != tool {
				return no
			}
			mayBeElsewhere := !placed || r.path.anchor == atRoot && q.homeAssumed
			if !mayBeElsewhere && !strings.Contains(lower, r.path.literal) {
				return no
			}
			return r.path.fit(q.place, file)
		}
	}
	f := q.find(rules, fits(false))
	if f.fit == maybe {
		f.lacking = q.lacking()
		if f.lacking == "" && (q.otherHome(file) != "" || q.otherHome("/"+f.rule.path.glob) != "") {
			f.lacking = "it depends on which folder was the agent's home; give --home"
		}
	}
	if f.fit == yes && q.find(rules, fits(true)).fit != no {
		f.fit, f.lacking = maybe, "a rule with ! may make an exception, which is not modelled"
	}
	return f
}

// barelyDenied is the doubt that a bare Read or Edit denial casts on what other tools do to files.
func (q *request) barelyDenied(tool string) ruling {
	return q.find(q.deny, func(r *rule) fit { return possibly(r.tool == tool && r.bare()) }).at(denies)
}

// inWorkingDirectories is whether a file is in the project or an additional directory, as the allowance of that name.
// Claude Code lets a session stay only in a working directory, so cwd is in one even if it has left the project.
func (q *request) inWorkingDirectories(file, name string) found {
	inside := max(holds(q.project, file), holds(q.cwd, file))
	for _, directory := range q.directories {
		if f := holds(q.resolve(q.project, directory.text), file); f != no {
			inside = max(inside, f)
			q.bearing = append(q.bearing, "directory "+directory.text)
		}
	}
	if inside == maybe {
		return found{fit: maybe, builtin: "working directories", lacking: q.lacking()}
	}
	return found{fit: inside, builtin: name}
}

// fenced is the ruling of a setting, if it is on, that keeps tools to the working directories.
func (q *request) fenced(on bool, key, file string, l level) ruling {
	if !on {
		return ruling{}
	}
	switch inside := q.inWorkingDirectories(file, ""); {
	case inside.fit == yes:
		return ruling{}
	case inside.fit == maybe || holds(q.home+"/.claude", file) != no || q.ownFit(file, reading) != no:
		q.bearing = append(q.bearing, key)
		return perhaps(l, key+": the file may be in a working directory, or among Claude Code's own")
	}
	q.bearing = append(q.bearing, key)
	return byRule(l, &rule{Rule: engine.Rule{ID: key, Action: toolcall.Deny}})
}

func (q *request) readFile(file string) ruling {
	restricted := q.findPath(q.deny, read, file).at(denies).and(q.findPath(q.ask, read, file).at(insists))
	return restricted.and(q.fenced(q.noReadsOutside, blockReadsKey, file, denies)).and(q.readAccess(file))
}

// readAccess is the ruling on reading a file that no rule restricts. Leave to edit a file is leave to read it.
func (q *request) readAccess(file string) ruling {
	v := byDefault(prompts, "the path is outside the working directories")
	v = v.unless(q.ownFile(file, reading))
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
	return v.and(q.fenced(q.noWritesOutside, blockWritesKey, file, denies)).and(q.writeAccess(file))
}

// writeAccess is the ruling on writing a file that no rule restricts.
func (q *request) writeAccess(file string) ruling {
	switch own := q.ownFile(file, writing); {
	case own.fit == yes:
		return byDefault(runs, ownFiles)
	case own.fit == maybe:
		return perhaps(protects, own.doubt())
	case isProtected(file):
		return byDefault(protects, "the path is protected")
	}
	v := byDefault(prompts, noRule).unless(q.findPath(q.allow, edit, file))
	if q.acceptsEdits() {
		return v.unless(q.inWorkingDirectories(file, acceptedEdit))
	}
	return v
}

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
