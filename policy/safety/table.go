package safety

import "strings"

// A row is what is known of the commands that start with some words.
type row struct {
	// start has the words, with | between alternatives. TASK stands for the name of a task that builds or checks.
	start string
	use   use
	harm  Harm
	// only limits the harm to commands with one of these words after the start.
	only string
}

// A use says what may follow a row's words.
type use int

const (
	harmful use = iota
	// anyArguments is safe whatever follows, so that a prefix rule is safe.
	anyArguments
	// noArguments is safe as it stands, and moreTasks also with further tasks. A prefix rule would admit too much.
	noArguments
	moreTasks
	// interprets runs the code that follows it, and wraps the command.
	interprets
	wraps
	// runsTool wraps one of the project's tools, and is as safe as that tool.
	runsTool
)

const checkers = "pytest|unittest|mypy|ruff|black|isort|flake8|pylint|pyright"

// table is in the order in which a warning picks its example. A command that it lacks is neither learned nor warned
// of. That is also the place of git diff, rg and sort, whose harmful options (--output, --pre, -o) are too obscure
// for a warning on every file that allows them.
var table = []row{
	// These show no file's text, as cat or grep would show a credential's, and make at most an empty file.
	{start: "ls|wc|pwd|cd|echo|stat|which|tr|du|df|true|sleep", use: anyArguments},
	{start: "basename|dirname|realpath|whoami|uname|mkdir|touch", use: anyArguments},

	// These change nothing that Git cannot bring back.
	{start: "git status|add|commit|rev-parse|ls-files|ls-tree|merge-base|describe|check-ignore", use: anyArguments},
	{start: "git branch --list|--show-current", use: anyArguments},
	{start: "git tag --list|-l", use: anyArguments},
	{start: "git worktree list", use: anyArguments},
	{start: "git remote get-url", use: anyArguments},
	{start: "git branch|tag|remote|diff|log|show", use: noArguments},
	{start: "git branch -a|-r|-v|-vv", use: noArguments},
	{start: "git remote -v", use: noArguments},
	{start: "git stash list", use: noArguments},
	{start: "gh pr view|list|diff|checks|status", use: anyArguments},
	{start: "gh issue|run|release|repo|workflow view|list", use: anyArguments},
	{start: "gh run watch", use: anyArguments},
	{start: "docker ps|images", use: anyArguments},

	// These build, test or format the project. They run its code, and are trusted as far as that is.
	{start: checkers, use: anyArguments},
	{start: "python -m " + checkers + "|py_compile|compileall", use: anyArguments},
	{start: "tsc|eslint|prettier|jest|vitest|mocha|rspec|rubocop|phpunit", use: anyArguments},
	{start: "gofmt|goimports|staticcheck|rustfmt|shellcheck|actionlint", use: anyArguments},
	{start: "golangci-lint run|fmt", use: anyArguments},
	{start: "go test|build|vet|fmt|list|doc|version", use: anyArguments},
	{start: "go mod verify|why|graph", use: anyArguments},
	{start: "cargo test|build|check|clippy|fmt|doc|tree|metadata|bench", use: anyArguments},
	{start: "cargo nextest run", use: anyArguments},
	{start: "dotnet|swift test|build", use: anyArguments},
	{start: "terraform validate|fmt", use: anyArguments},
	{start: "npm|bun test", use: anyArguments},
	{start: "npm|pnpm|yarn|bun run TASK", use: anyArguments},
	{start: "pnpm|yarn TASK", use: anyArguments},
	{start: "make|just|task|rake|gradle|./gradlew|mvn|./mvnw TASK", use: moreTasks},
	{start: "mise run TASK", use: moreTasks},
	{start: "cargo make TASK", use: moreTasks},
	{start: "make", use: noArguments},

	{start: "sh|bash|zsh|dash|ksh|fish|python|pypy|pwsh|powershell", use: interprets, only: "-c"},
	{start: "node|bun|deno|tsx|ts-node|ruby|perl|php|lua|osascript", use: interprets, only: "-e"},
	{start: "eval|source|.|awk|gawk|ssh", use: interprets},
	{start: "env|xargs|exec|command|time|timeout|nice|nohup|setsid|watch|stdbuf|flock|uvx", use: wraps},
	{start: "pnpm|yarn dlx", use: wraps},
	{start: "pipx|devbox|conda run", use: wraps},
	{start: "mise|direnv exec", use: wraps},
	{start: "npx|bunx", use: runsTool},
	{start: "uv|poetry|pipenv|pdm run", use: runsTool},
	{start: "npm|pnpm|yarn|bundle exec", use: runsTool},

	{start: "git push", harm: Publishes},
	{start: "gh pr create|merge|comment|review|edit|close|ready", harm: Publishes},
	{start: "gh issue create|comment|edit|close", harm: Publishes},
	{start: "gh release|repo|gist create|edit|upload|fork", harm: Publishes},
	{start: "gh secret|variable set", harm: Publishes},
	{start: "gh workflow run", harm: Publishes},
	{start: "gh api", harm: Publishes, only: "--method -X -f -F --field --raw-field --input"},
	{start: "npm|pnpm|yarn|bun|cargo|uv|poetry publish", harm: Publishes},
	{start: "npm|pnpm|yarn|bun|mise run deploy|publish|release", harm: Publishes},
	{start: "docker|podman|gem|helm push", harm: Publishes},
	{start: "twine upload", harm: Publishes},
	{start: "terraform|tofu|kubectl apply", harm: Publishes},
	{start: "helm install|upgrade", harm: Publishes},
	{start: "aws s3 cp|sync|mv", harm: Publishes},
	{start: "scp|sftp|rsync|nc|ncat|socat", harm: Publishes},

	{start: "rm|shred|dd|truncate|mkfs", harm: Destroys},
	{start: "git clean|restore|filter-branch", harm: Destroys},
	{start: "git reset", harm: Destroys, only: "--hard"},
	{start: "git checkout", harm: Destroys, only: "--force -f -- ."},
	{start: "git switch", harm: Destroys, only: "--discard-changes --force -f"},
	{start: "git branch", harm: Destroys, only: "-D -d -M -f --delete --force"},
	{start: "git tag", harm: Destroys, only: "-d -f --delete --force"},
	{start: "git stash drop|clear", harm: Destroys},
	{start: "git worktree remove", harm: Destroys},
	{start: "gh repo|release|issue|secret|run delete", harm: Destroys},
	{start: "docker|podman rm|rmi", harm: Destroys},
	{start: "docker|podman system|volume prune|rm", harm: Destroys},
	{start: "terraform|tofu destroy", harm: Destroys},
	{start: "kubectl delete", harm: Destroys},
	{start: "helm uninstall", harm: Destroys},
	{start: "aws s3 rm|rb", harm: Destroys},
	{start: "find", harm: Destroys, only: "-delete"},

	{start: "curl|wget", harm: Downloads},
	{start: "git clone", harm: Downloads},
	{start: "gh repo clone", harm: Downloads},
	{start: "gh release|run download", harm: Downloads},
	{start: "docker|podman pull", harm: Downloads},
	{start: "npm|pnpm|bun install|i|add", harm: Downloads, only: anyOperand},
	{start: "yarn|uv|poetry|cargo add", harm: Downloads},
	{start: "pip|pipx|cargo|gem|brew|apt|apt-get install", harm: Downloads},
	{start: "uv pip|tool install", harm: Downloads},
	{start: "go get", harm: Downloads},

	{start: "sudo|doas|su", harm: RunsAnything},
	{start: "docker|podman|kubectl run|exec", harm: RunsAnything},
	{start: "docker compose run|exec", harm: RunsAnything},
	{start: "find", harm: RunsAnything, only: "-exec -execdir -ok"},
	{start: "fd", harm: RunsAnything, only: "--exec -x -X --exec-batch"},
	{start: "git submodule foreach", harm: RunsAnything},
	{start: "git bisect run", harm: RunsAnything},
}

// anyOperand, as a row's only, is any word that is no option.
const anyOperand = "PACKAGE"

// A task's name is one of the verbs, then any qualifiers or verbs, as in test:e2e or fmt-check.
var (
	taskVerbs      = strings.Fields("test tests build compile lint check typecheck type fmt format vet clippy verify")
	taskQualifiers = strings.Fields("unit integration e2e ci all fix race coverage cov types go js ts py rust docs")
)

// leadingOptions take a value, and may stand between a program and its subcommand.
var leadingOptions = strings.Fields("-C -c -n -R --namespace --context --repo --prefix --filter --profile")

// sharedFolders can be written by every user of a machine.
var sharedFolders = strings.Fields("/tmp/ /var/tmp/ /dev/shm/ /private/tmp/ /private/var/tmp/ /Users/Shared/")
