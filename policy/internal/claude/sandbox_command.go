package claude

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/woulddeny/woulddeny/policy/shell"
)

// This file applies the sandbox to the hosts and files that a command's text shows. What a program does besides is
// taken to succeed; sandboxDoubts speaks up when a change could alter that.

// confined is how surely the call's command runs in the sandbox.
func (q *request) confined() fit {
	switch {
	case !q.box.has(sandboxKey) || tools[q.tool].kind != shellTool || q.windows:
		return no
	case q.argument("dangerouslyDisableSandbox").Bool() && !q.box.has(retriesKey):
		return no
	case !q.argument("command").Exists():
		return maybe
	}
	return yes - q.excluded(q.argument("command").Str)
}

// excluded is how surely excludedCommands takes a command line out of the sandbox. Each of its commands must match.
func (q *request) excluded(text string) fit {
	if len(q.box.lists[excludedKey]) == 0 {
		return no
	}
	script, err := shell.Parse(text)
	if err != nil || len(script.Commands) == 0 || script.Has.Any(shell.Substitution) {
		return no
	}
	usesFile := func(r shell.Redirect) bool { return (r.Reads() || r.Writes()) && !isDevice(r.Target.Value) }
	if slices.ContainsFunc(script.Redirects, usesFile) {
		return no
	}
	all := yes
	if script.Has.Any(alwaysAsked | sometimesAsked) {
		all = maybe
	}
	for _, c := range script.Commands {
		forms, best := formsOf(c), no
		for _, l := range q.box.lists[excludedKey] {
			best = max(best, bestFit(parseCommandPattern(l.text), forms.forAllowing))
		}
		if programOf(forms.plain) == "cd" {
			return no
		}
		all = min(all, best)
	}
	return all
}

// autoAllowed is how surely the sandbox stands in for the command's prompt.
func (q *request) autoAllowed() fit {
	f := q.confined()
	script, err := shell.Parse(q.argument("command").Str)
	if f == no || err != nil {
		return f
	}
	for _, c := range script.Commands {
		// These can change which program runs, so they go through the rules.
		program := programOf(c.Words)
		assigns := func(word shell.Word) bool { return strings.Contains(word.Value, "=") && word.Value[0] != '-' }
		if program == "eval" || program == "make" && slices.ContainsFunc(c.Words, assigns) {
			return no
		}
		if len(c.Words) > 0 {
			f = min(f, harmless(c.Assignments))
		}
	}
	return f
}

// sandboxLimits is the ruling on what the command would do in the sandbox.
func (q *request) sandboxLimits() ruling {
	confined := q.confined()
	if confined == no {
		return ruling{}
	}
	command := q.argument("command")
	if !command.Exists() {
		return perhaps(denies, "the command is not known, and the sandbox may stop it")
	}
	v := q.limitsOnScript(command.Str, q.cwd, 0)
	if confined == maybe && v.most > runs {
		return perhaps(v.most, "Claude Code may or may not take this form of command out of the sandbox")
	}
	return v
}

// sandboxBasis is all of the sandbox that could bear on the call.
func (q *request) sandboxBasis() []string {
	confined := q.confined()
	if confined == no {
		return nil
	}
	v := q.sandboxLimits()
	all := []string{fmt.Sprint("sandbox ", confined, q.sandboxed, v.least, v.most)}
	if confined == maybe || v.least != v.most {
		all = append(all, q.box.String())
	}
	return all
}

// unseenFolder is where a script is after a cd to a folder that its text does not show.
const unseenFolder = "/$"

func (q *request) limitsOnScript(text, folder string, depth int) (v ruling) {
	script, err := shell.Parse(text)
	const deepest = 4
	if err != nil || depth > deepest {
		return v
	}
	outer := folder
	for _, c := range script.Commands {
		nested := c.Within.Any(shell.Subshell | shell.Substitution | shell.ProcessSubstitution)
		if !nested {
			folder = outer
		}
		words := formsOf(c).innermost
		for _, r := range c.Redirects {
			if r.Reads() || r.Writes() {
				v = v.and(q.limitsOnFile(q.shownFile(folder, r.Target), r.Writes()))
			}
		}
		for _, host := range hostsOf(words) {
			v = v.and(q.limitsOnHost(host))
		}
		v = v.and(q.limitsOnOperands(words, folder))
		switch program := programOf(words); {
		case program == "cd" || program == "pushd" || program == "popd":
			from := folder
			folder = unseenFolder
			if named := positional(words[1:], nil); len(named) == 1 {
				folder = q.shownFile(from, named[0])
			}
		case slices.Contains([]string{"bash", "sh", "zsh"}, path.Base(program)) && len(words) > 2 &&
			hasOption(words[1:2], "-c"):
			v = v.and(q.limitsOnScript(words[2].Value, folder, depth+1))
		}
		if !nested {
			outer = folder
		}
	}
	return v
}

// shownFile is the file that a word names, or unseenFolder if that depends on a variable other than HOME.
func (q *request) shownFile(folder string, word shell.Word) string {
	name := word.Value
	for _, home := range []string{"$HOME", "${HOME}"} {
		if rest, ok := below(home, name); ok {
			name = "~/" + rest
		}
	}
	relative := !path.IsAbs(name) && !strings.HasPrefix(name, "~")
	expands := strings.ContainsAny(name, "$`") || word.Has.Any(shell.ProcessSubstitution)
	if expands || relative && folder == unseenFolder {
		return unseenFolder
	}
	return q.resolve(folder, name)
}

func (q *request) limitsOnOperands(words []shell.Word, folder string) (v ruling) {
	name := programOf(words)
	program, known := filePrograms[name]
	if !known || name == "cd" {
		return v
	}
	if name == "sed" && hasOption(words, "-i", "--in-place") {
		program.access = writing
	}
	files := program.files(words)
	for i, word := range files {
		reads := program.access == reading || program.access == copying && i < len(files)-1
		v = v.and(q.limitsOnFile(q.shownFile(folder, word), !reads))
	}
	return v
}

func (q *request) limitsOnFile(file string, writes bool) ruling {
	if file == unseenFolder || q.box.has(filesOffKey) || strings.HasPrefix(file, "/dev/") {
		return ruling{}
	}
	if !writes {
		denied, depth := q.findLimit(denyReadKey, file)
		if allowed, allowedDepth := q.findLimit(allowReadKey, file); allowed.fit == yes && allowedDepth >= depth {
			return ruling{}
		}
		return denied.at(denies)
	}
	denied, _ := q.findLimit(denyWriteKey, file)
	allowed, _ := q.findLimit(allowWriteKey, file)
	writable := max(allowed.fit, holds(q.project, file), holds(q.cwd, file), surely(isSandboxTemp(file)))
	outside := found{fit: yes - writable, rule: q.box.switches[sandboxKey], lacking: q.lacking()}
	return denied.at(denies).and(outside.at(denies))
}

// isSandboxTemp matches the files in the folder that $TMPDIR names in the sandbox.
var isSandboxTemp = regexp.MustCompile(`^(?:/private)?/tmp/claude(?:-\d+)?(?:/|$)`).MatchString

// findLimit gives the narrowest entry of a list that covers a file, and how narrow it is.
func (q *request) findLimit(key, file string) (best found, depth int) {
	const anyDepth = 1 << 20 // a pattern can name a file inside any folder that is allowed
	for _, l := range q.box.lists[key] {
		var f fit
		own := anyDepth
		switch folder := q.resolve(q.project, l.text); {
		case l.rule.path != nil:
			f = surely(l.rule.path.fit(q.place, file) == yes) // the permissions voice their own doubts
		case strings.ContainsAny(l.text, "*?["):
			f = surely(doublestar.MatchUnvalidated(folder, file) || doublestar.MatchUnvalidated(folder+"/**", file))
			switch key {
			case allowWriteKey, denyWriteKey:
				f = min(f, maybe) // only on macOS do these take patterns
			case allowReadKey:
				own = strings.IndexAny(folder, "*?[")
			}
		default:
			f, own = holds(folder, file), len(folder)
		}
		if f > best.fit || f == best.fit && f != no && own > depth {
			best, depth = found{fit: f, rule: l.rule, lacking: q.lacking()}, own
		}
	}
	return best, depth
}
