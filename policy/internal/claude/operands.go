package claude

import (
	"path"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/shell"
)

// An access is what a program does to the files that it names.
type access int

const (
	reading access = iota
	writing
	removing
	// copying reads all files but the last, which it writes.
	copying
)

// A fileProgram is one whose arguments Claude Code checks as paths.
type fileProgram struct {
	access access
	// valued are the options that take the next word, which is no file to check.
	valued string
	// scripted says that a pattern or script comes before the files, unless -e or -f gives it.
	scripted bool
}

const searchOptions = "-e --regexp -f -A -B -C -m --max-count --context --include --exclude --exclude-dir"

var filePrograms = map[string]fileProgram{
	"cat": {}, "cd": {}, "ls": {valued: "-I"}, "find": {}, "wc": {}, "file": {}, "strings": {valued: "-n"}, "tac": {},
	"md5sum": {}, "sha1sum": {}, "sha256sum": {}, "base64": {valued: "-w"}, "hexdump": {valued: "-n -s -e"},
	"od": {valued: "-A -t -N -j"}, "nl": {valued: "-b -s -w -v"}, "comm": {}, "cmp": {}, "rev": {},
	"head": {valued: "-n -c"}, "tail": {valued: "-n -c"}, "sort": {valued: "-k -t -S"}, "uniq": {valued: "-f -s -w"},
	"cut": {valued: "-d -f -c -b"}, "paste": {valued: "-d"}, "column": {valued: "-s -c"}, "stat": {valued: "-c"},
	"diff": {valued: "-U -x -I"}, "du": {valued: "-d"}, "tree": {valued: "-L -I -P"},

	"grep":  {valued: searchOptions, scripted: true},
	"egrep": {valued: searchOptions, scripted: true},
	"fgrep": {valued: searchOptions, scripted: true},
	"rg":    {valued: searchOptions + " -g --glob -t --type -T -r --max-depth", scripted: true},
	"sed":   {valued: "-e --expression -f", scripted: true},
	"awk":   {valued: "-F -v -f", scripted: true},
	"jq":    {valued: "-f --indent", scripted: true},

	"mkdir": {access: writing, valued: "-m"}, "touch": {access: writing, valued: "-d -t -r"}, "tee": {access: writing},
	"mv": {access: writing}, "cp": {access: copying}, "rm": {access: removing}, "rmdir": {access: removing},
}

// acceptedPrograms run without asking in the mode acceptEdits, on files in the working directories.
var acceptedPrograms = strings.Fields("mkdir touch rm rmdir mv cp sed")

// positional leaves out options, and the values of those that are valued.
func positional(arguments []shell.Word, valued []string) []shell.Word {
	var all []shell.Word
	for i := 0; i < len(arguments); i++ {
		switch word := arguments[i].Value; {
		case word == "--":
			return append(all, arguments[i+1:]...)
		case word == "--arg" || word == "--argjson": // jq's take a name and a value
			i += 2
		case slices.Contains(valued, word):
			i++
		case !strings.HasPrefix(word, "-") && word != "":
			all = append(all, arguments[i])
		}
	}
	return all
}

// hasOption also finds a long option with its value, and a short one among others, as in -rf.
func hasOption(arguments []shell.Word, options ...string) bool {
	return slices.ContainsFunc(arguments, func(word shell.Word) bool {
		name, _, _ := strings.Cut(word.Value, "=")
		isShort := strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "--")
		return slices.ContainsFunc(options, func(option string) bool {
			return name == option || isShort && len(option) == 2 && strings.Contains(name, option[1:])
		})
	})
}

func (p fileProgram) files(words []shell.Word) []shell.Word {
	arguments := words[1:]
	if words[0].Value == "find" { // its expression follows the folders
		end := slices.IndexFunc(arguments, func(word shell.Word) bool {
			return len(word.Value) > 2 && word.Value[0] == '-' || word.Value == "(" || word.Value == "!"
		})
		if end >= 0 {
			arguments = arguments[:end]
		}
	}
	named := positional(arguments, strings.Fields(p.valued))
	scriptGiven := slices.ContainsFunc(arguments, func(word shell.Word) bool {
		name, _, _ := strings.Cut(word.Value, "=")
		return name == "-f" || name == "--files" || name == "--regexp" || name == "--expression" ||
			name == "-e" && words[0].Value != "jq"
	})
	if p.scripted && !scriptGiven && len(named) > 0 {
		return named[1:]
	}
	return named
}

// operands is the ruling on the files that a command names.
func (w *scriptWalk) operands(words []shell.Word) ruling {
	name := programOf(words)
	program, known := filePrograms[name]
	if !known {
		for length := 1; length <= 2 && length < len(words); length++ {
			if slices.Contains(doubtfulReaders, joined(words[:length], valueOf)) {
				return w.mentions(positional(words[length:], nil))
			}
		}
		return ruling{}
	}
	if name == "sed" && hasOption(words, "-i", "--in-place") {
		program.access = writing
	}
	var v ruling
	files := program.files(words)
	for i, word := range files {
		if isDevice(word.Value) {
			continue
		}
		file := w.fileOf(word)
		if program.access == reading || program.access == copying && i < len(files)-1 {
			v = v.and(w.reads(word, file))
		} else {
			v = v.and(w.changes(file, name))
		}
		if program.access == removing && (w.isCritical(file) || removesBelowVariable(word)) {
			critical := insists
			if w.mode.text == auto {
				critical = protects // the classifier decides
			}
			v = v.and(byDefault(critical, "the command removes a critical path"))
		}
	}
	return v
}

// fileOf is the file that a word names. Of the variables, it knows HOME.
func (w *scriptWalk) fileOf(word shell.Word) string {
	for _, home := range []string{"$HOME", "${HOME}"} {
		if rest, ok := below(home, word.Value); ok && word.Has.Any(shell.Variable) {
			return path.Join(w.home, rest)
		}
	}
	if word.Has.Any(shell.Variable | shell.Braces) {
		w.anyFileMayBear()
	}
	return w.resolve(w.folder, word.Value)
}

// doubtfulReaders start commands that show a file, and that Claude Code may check as it does cat.
var doubtfulReaders = []string{"git diff", "git grep", "git blame", "less", "more", "bat", "xxd", "fmt", "pr", "fold"}

// mentions is the doubt that words cast if they name a file that may not be read.
func (w *scriptWalk) mentions(words []shell.Word) ruling {
	var v ruling
	for _, word := range words {
		v = v.and(doubted(w.findPath(w.deny, read, w.fileOf(word))).at(denies))
	}
	return v
}

func doubted(f found) found {
	f.fit = min(f.fit, maybe)
	return f
}

func isDevice(name string) bool {
	return name == "/dev/null" || name == "/dev/stdin" || name == "/dev/stdout" || name == "/dev/stderr"
}

// removesBelowVariable recognises "$DIR"/* and $DIR/, which start at the root if the variable is empty.
func removesBelowVariable(word shell.Word) bool {
	_, rest, cut := strings.Cut(word.Value, "/")
	return word.Has.Any(shell.Variable) && strings.HasPrefix(word.Value, "$") && cut && strings.Trim(rest, "*") == ""
}

// reads is the ruling on a command's reading of a file. Ask rules on the file do not apply.
func (w *scriptWalk) reads(word shell.Word, file string) ruling {
	denied := w.findPath(w.deny, read, file)
	if denied.fit == yes && denied.rule.path.onlyContents && denied.rule.path.fit(w.place, path.Dir(file)) == no {
		denied.fit = maybe // the command names the folder, and no file in it
	}
	if denied.fit == no && word.Has.Any(shell.Glob|shell.Variable|shell.Braces) {
		denied = w.find(w.deny, func(r *rule) fit {
			return possibly(r.tool == read && r.path != nil && w.mayExpandTo(word, file, r.path))
		})
	}
	outside := w.fenced(w.noReadsOutside, blockReadsKey, file, insists)
	return denied.at(denies).and(outside).and(w.barelyDenied(read)).and(unnamed(w.readAccess(file)))
}

// mayExpandTo reports whether a word's expansion can be seen to reach a file that a pattern names.
func (w *scriptWalk) mayExpandTo(word shell.Word, file string, pattern *pathPattern) bool {
	given, name := path.Base(word.Value), path.Base(pattern.glob)
	if !word.Has.Any(shell.Glob) {
		return strings.Contains(word.Value, strings.Trim(name, "*"))
	}
	folder := path.Dir(file)
	placed := !word.Has.Any(shell.Variable|shell.Braces) && !strings.ContainsAny(folder, "*?[") && given != "**"
	if placed && pattern.fit(w.place, path.Join(folder, path.Base(pattern.example()))) == no &&
		!strings.Contains(name, "[") {
		return false
	}
	matches, _ := path.Match(given, name) // a malformed glob is a plain name
	return matches && !pattern.onlyContents && strings.HasPrefix(given, ".") == strings.HasPrefix(name, ".")
}

// changes is the ruling on a file that a program writes or removes. Leave to run the program covers the working
// directories, except for tee, which is treated as a redirection.
func (w *scriptWalk) changes(file, program string) ruling {
	w.writes = true
	granted := w.writeAccess(file)
	if program != "tee" {
		granted = granted.unless(w.inWorkingDirectories(file, ""))
	}
	unreadable := w.findPath(w.deny, read, file)
	if program != "sed" {
		unreadable = doubted(unreadable)
	}
	return w.writeRestrictions(file).and(unreadable.at(denies)).and(unnamed(granted))
}

func (w *scriptWalk) writeRestrictions(file string) ruling {
	asked := doubted(w.findPath(w.ask, edit, file))
	return w.findPath(w.deny, edit, file).at(denies).and(asked.at(insists)).and(w.barelyDenied(edit))
}

// unnamed keeps leave to use a file from being given as the reason why a command ran.
func unnamed(v ruling) ruling {
	if v.least == runs {
		v.rule, v.builtin = nil, ""
	}
	return v
}

func (w *scriptWalk) redirect(r shell.Redirect) ruling {
	if isDevice(r.Target.Value) || !r.Writes() && !r.Reads() {
		return ruling{}
	}
	file := w.fileOf(r.Target)
	if !r.Writes() && (r.Target.Has.Any(shell.Glob) || w.moves > 0 && !path.IsAbs(r.Target.Value)) {
		return w.reads(r.Target, file).and(byDefault(prompts, "the input is redirected from a glob, or after cd"))
	}
	if !r.Writes() {
		return w.reads(r.Target, file)
	}
	v := w.changes(file, "tee")
	if !r.Target.Literal() {
		return v.and(byDefault(prompts, "the target of a redirection is expanded"))
	}
	return v
}
