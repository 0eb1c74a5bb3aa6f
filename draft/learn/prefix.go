package learn

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

func words(text string) []string { return strings.Fields(text) }

var (
	// neverAllowed run whatever they are given, reach any file or host, or destroy.
	neverAllowed = words(`sudo su doas env xargs exec eval source . command builtin time timeout nice nohup setsid watch
		stdbuf flock chroot strace ltrace script parallel ionice taskset nsenter unshare runuser pkexec busybox
		tmux screen ssh scp sftp rsync curl wget nc ncat socat telnet ftp open xdg-open osascript cmd powershell pwsh
		awk gawk sed find fd vi vim nvim emacs less more man gdb lldb tar zip expect crontab at trap export alias
		printf printenv tee cp mv ln rm rmdir dd shred chmod chown kill pkill killall
		psql mysql sqlite redis-cli mongosh`)
	// readers change nothing, but can read any file.
	readers = words(`cat head tail grep rg ls wc nl pwd cd echo stat which diff cut tr`)
	// interpreters are allowed only with a script or a module.
	interpreters = words(`sh bash zsh dash ksh fish csh tcsh python pypy node nodejs deno tsx ts-node ruby perl php lua
		rscript julia java`)
	testModules = words(`pytest unittest mypy ruff black flake8 pylint compileall py_compile build`)
	// wholePrograms do one job, whatever their arguments.
	wholePrograms = words(`pytest ruff mypy black flake8 pylint pyright tsc eslint prettier jest vitest mocha gofmt
		golangci-lint rustfmt shellcheck rspec rubocop mkdir touch`)
	// runners start the command that follows them.
	runners = []string{
		"npx", "bunx", "uvx", "uv run", "poetry run", "pipenv run", "pipx run", "pdm run", "hatch run", "conda run",
		"bundle exec", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x",
	}
	// groups are subcommands that have subcommands of their own.
	groups = words(
		`run run-script pr issue repo release compose mod stash remote worktree submodule pip tool workflow s3`,
	)
	// riskySubcommands publish, destroy, change settings or run anything.
	riskySubcommands = words(`push publish deploy apply destroy delete remove rm rmi prune drop clean reset rebase merge
		restore exec eval ssh shell login auth config api alias filter-branch foreach bisect cp down set sync`)
	// installing fetches and runs any package that it is given, so only the whole command is allowed.
	installing = words(`install i add get`)

	version    = regexp.MustCompile(`[\d.]*(?:\.exe)?$`)
	subcommand = regexp.MustCompile(`^[a-z][a-z\d:_-]*$`)
	scriptFile = regexp.MustCompile(`^\w[\w./-]*\.[a-z]{1,3}$`)
)

// prefixOf gives the first words by which a command may be allowed, or none. If open is false, no other word may
// follow them. A program that is not known is never allowed by its name alone, since it may be a wrapper.
func prefixOf(command []string) (prefix []string, open bool) {
	if len(command) == 0 {
		return nil, false
	}
	for _, runner := range runners {
		if n := len(words(runner)); len(command) >= n && strings.Join(command[:n], " ") == runner {
			rest, open := prefixOf(command[n:])
			if rest == nil || strings.HasPrefix(rest[0], "-") {
				return nil, false
			}
			return command[:n+len(rest)], open
		}
	}
	program := strings.ToLower(path.Base(command[0]))
	unversioned := version.ReplaceAllString(program, "")
	switch {
	case slices.Contains(neverAllowed, program) || slices.Contains(neverAllowed, unversioned):
		return nil, false
	case slices.Contains(interpreters, unversioned):
		return withScript(command)
	case slices.Contains(wholePrograms, program) || slices.Contains(readers, program):
		return command[:1], true
	}
	return withSubcommand(program, command)
}

func withScript(command []string) (prefix []string, open bool) {
	switch {
	case len(command) > 2 && command[1] == "-m" && slices.Contains(testModules, command[2]):
		return command[:3], true
	case len(command) > 1 && isProjectScript(command[1]):
		return command[:2], true
	}
	return nil, false
}

func isProjectScript(word string) bool {
	return scriptFile.MatchString(strings.TrimPrefix(word, "./")) && !strings.Contains(word, "..")
}

func withSubcommand(program string, command []string) (prefix []string, open bool) {
	size := 2
	if len(command) > 1 && slices.Contains(groups, command[1]) && program != "cargo" {
		size = 3
	}
	isRisky := func(word string) bool { return slices.Contains(riskySubcommands, word) }
	runsAnything := slices.Contains(words("docker podman kubectl nix"), program) && slices.Contains(command, "run")
	known := len(command) >= size && !slices.ContainsFunc(command[1:size], func(word string) bool {
		return !subcommand.MatchString(word) || slices.Contains(installing, word) && program != "git"
	})
	switch {
	case runsAnything || known && slices.ContainsFunc(command[1:size], isRisky):
		return nil, false
	case known:
		return command[:size], true
	case slices.ContainsFunc(command[1:], isRisky):
		return nil, false
	}
	return command, false
}
