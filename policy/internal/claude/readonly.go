package claude

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/woulddeny/woulddeny/policy/shell"
)

// The programs that Claude Code runs without asking, whatever their options, and those that it may. Its manual names
// a few, and its changelog and its bundled skill for reducing prompts name the rest.
var (
	readOnlyPrograms = strings.Fields(`ls cat echo pwd head tail grep wc which diff stat du cd cut true false sleep tr
		basename dirname realpath readlink whoami id uname df nl fmt comm cmp numfmt expr test getconf seq tsort pr
		pgrep tput type cal uptime free nproc groups locale strings hexdump od paste column tac rev fold expand
		unexpand`)
	doubtfulPrograms = strings.Fields(`[ : egrep fgrep arch hostname ps netstat ifconfig ip man info help history alias
		base64 md5sum sha1sum sha256sum pyright command export read`)
)

// actingOptions has the programs that are read-only without the options listed.
var actingOptions = map[string][]string{
	"sort":   {"-o", "--output", "--compress-program"},
	"rg":     {"--pre", "--hostname-bin", "--search-zip"},
	"tree":   {"-o", "-R"},
	"jq":     {"-f", "--from-file", "--rawfile", "--slurpfile", "-L", "--run-tests"},
	"file":   {"-m", "--magic-file", "-f", "--files-from", "-C"},
	"date":   {"-s", "--set", "-f", "--file"},
	"lsof":   {"-D"},
	"ss":     {"-K", "--kill", "-D", "--diag", "-F", "--filter"},
	"printf": {"-v"},
	"fd":     {"-x", "--exec", "-X", "--exec-batch", "-l", "--list-details"},
	"fdfind": {"-x", "--exec", "-X", "--exec-batch", "-l", "--list-details"},
}

// isReadOnly is how surely a command is in Claude Code's built-in set.
func isReadOnly(words []shell.Word) fit {
	program, arguments := programOf(words), words[1:]
	globbed := slices.ContainsFunc(arguments, func(word shell.Word) bool { return word.Has.Any(shell.Glob) })
	if options, listed := actingOptions[program]; listed {
		if globbed && program != "sort" && !hasOption(arguments, options...) {
			return maybe
		}
		return surely(!globbed && !hasOption(arguments, options...))
	}
	switch program {
	case "find":
		return surely(!globbed && !findActs(words))
	case "sed":
		return min(surely(!globbed), sedOnlyPrints(arguments))
	case "git":
		return min(surely(!globbed), gitOnlyReads(arguments))
	case "docker":
		return dockerOnlyReads(arguments)
	case "uniq": // a second file would be written
		return surely(len(positional(arguments, []string{"-f", "-s", "-w"})) == 0)
	case "xargs":
		inner := wrappers[program].inner(words)
		return max(surely(slices.Contains([]string{"grep", "wc", "head", "tail", "echo"}, programOf(inner))),
			possibly(len(inner) == 0 || slices.Contains(readOnlyPrograms, programOf(inner))))
	case "md5sum", "sha1sum", "sha256sum": // which of their options pass is not published
		return max(maybe, surely(!globbed && len(positional(arguments, nil)) == len(arguments)))
	case "node", "python", "python3":
		only := joined(arguments, valueOf)
		return max(surely(only == "--version"), possibly(strings.EqualFold(only, "-v")))
	}
	return max(surely(slices.Contains(readOnlyPrograms, program)), possibly(slices.Contains(doubtfulPrograms, program)))
}

func findActs(words []shell.Word) bool {
	return hasOption(words, "-exec", "-execdir", "-ok", "-okdir", "-delete", "-fprint", "-fprint0", "-fprintf", "-fls",
		"-files0-from", "-rm")
}

var (
	printsLines = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^((\d+(,\d+)?)?p;? *)+$`) })
	substitutes = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^s/([^/\\]|\\.)*/([^/\\]|\\.)*/[gpiI1-9]*$`)
	})
)

// sedOnlyPrints is sure of printing numbered lines, and of one substitution in a pipe.
func sedOnlyPrints(arguments []shell.Word) fit {
	named := positional(arguments, nil)
	switch {
	case len(named) == 0 || hasOption(arguments, "-i", "--in-place", "-f", "--file"):
		return no
	case hasOption(arguments, "-e", "--expression"):
		return maybe
	case hasOption(arguments, "-n") && printsLines().MatchString(named[0].Value):
		return yes
	case len(named) == 1 && substitutes().MatchString(named[0].Value):
		return yes
	}
	return maybe
}

// onlyEdits is how surely acceptEdits covers one of its programs. A sed script can also run commands.
func onlyEdits(words []shell.Word) fit {
	switch programOf(words) {
	case "sed":
		named := positional(words[1:], nil)
		return max(maybe, surely(len(named) > 0 && substitutes().MatchString(named[0].Value)))
	case "cp", "mv": // an option can name another target
		return max(maybe, surely(len(positional(words[1:], nil)) == len(words)-1))
	}
	return yes
}

func gitOnlyReads(arguments []shell.Word) fit {
	if len(arguments) == 0 {
		return no
	}
	subcommand, rest := arguments[0].Value, arguments[1:]
	named := positional(rest, []string{"--contains", "--merged", "--no-merged", "--sort", "--format", "--points-at"})
	if hasOption(rest, "--output", "--ext-diff", "--open-files-in-pager") {
		return no
	}
	switch subcommand {
	case "status", "log", "diff", "show", "blame", "ls-files", "rev-parse", "rev-list", "merge-base", "describe",
		"shortlog", "grep", "cat-file", "for-each-ref":
		return yes
	case "branch", "tag":
		changes := hasOption(rest, "-d", "-D", "-m", "-M", "-c", "-C", "-u", "-f", "--delete", "--move", "--copy",
			"--set-upstream-to", "--unset-upstream", "--edit-description")
		return surely(!changes && (len(named) == 0 || hasOption(rest, "-l", "--list")))
	case "remote":
		return max(surely(len(named) == 0), possibly(programOf(named) == "show" || programOf(named) == "get-url"))
	case "stash", "worktree":
		return surely(programOf(named) == "list" || programOf(named) == "show")
	case "reflog":
		return surely(programOf(named) != "expire" && programOf(named) != "delete")
	case "config":
		if len(rest) == 2 && rest[0].Value == "--get" {
			return yes
		}
		return possibly(len(named) <= 1 && !hasOption(rest, "--unset", "--unset-all", "-e", "--edit"))
	case "ls-remote", "ls-tree", "show-ref", "check-ignore", "--version", "--no-pager":
		return maybe
	}
	return no
}

func dockerOnlyReads(arguments []shell.Word) fit {
	if hasOption(arguments, "-H", "--host", "--context", "--url", "--connection") {
		return no
	}
	subcommand := programOf(arguments)
	return max(surely(subcommand == "ps" || subcommand == "images" || subcommand == "logs"),
		possibly(subcommand == "inspect"))
}
