// Command woulddeny tells what a tool-call policy would break before it is enforced.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/progress"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/thresholds"
)

func main() {
	limitMemory()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal kills at once
	context.AfterFunc(ctx, exitIfStuck)
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

const interrupted = "interrupted; what was stored before is whole"

// draining are the commands that finish the calls in flight when they are told to stop, in their own time.
var draining = []string{"proxy", "serve", "worker", "mirror"}

// exitIfStuck ends a command that has not stopped by itself soon after a signal, since a library that is compiling or
// evaluating a policy cannot be interrupted. Every write to the data folder is whole or absent, as after a crash.
func exitIfStuck() {
	const grace = 2 * time.Second
	time.Sleep(grace)
	command, _, _ := new(app).rootCommand().Find(os.Args[1:])
	if slices.Contains(draining, command.Name()) && !policy.IsLoading() {
		return
	}
	fmt.Fprintln(os.Stderr, "woulddeny:", interrupted)
	os.Exit(exitError)
}

// exitCode ends the program without a message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit ", int(c)) }

const (
	exitNoGo         = 1
	exitError        = 2
	exitInconclusive = 3
)

func exitFor(verdict thresholds.Verdict) error {
	switch verdict {
	case thresholds.Go:
		return nil
	case thresholds.NoGo:
		return exitCode(exitNoGo)
	}
	return exitCode(exitInconclusive)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "woulddeny",
		Short: "Find out what a tool-call policy would break before you enforce it",
		Long: `woulddeny replays recorded AI-agent tool calls through a policy and says go, no-go or inconclusive.
Start with "woulddeny demo".

Exit codes: 0 go, 1 no-go, 2 error, 3 inconclusive.
Settings come from flags, then WOULDDENY_* variables, then woulddeny.yaml.`,
		Example: `  woulddeny demo
  woulddeny check calls.jsonl --baseline current.yaml --candidate new.yaml`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applySettings(cmd) },
	}
	root.PersistentFlags().StringVar(&a.data, "data", ".woulddeny", "the data `folder`")
	root.PersistentFlags().String("config", "woulddeny.yaml", "the settings `file`")
	root.AddCommand(
		a.demoCommand(), a.checkCommand(), a.importCommand(), a.convertCommand(),
		a.reportCommand(), a.decisionsCommand(), a.runsCommand(), a.queryCommand(), a.pruneCommand(),
		a.initCommand(), a.learnCommand(), a.policyCommand(),
		a.reviewCommand(), a.labelCommand(), a.suggestCommand(),
		a.proxyCommand(), a.hookCommand(), a.serveCommand(), a.workerCommand(), a.rolloutCommand(),
		a.contractCommand(), a.mirrorCommand(), a.versionCommand(),
	)
	guardFlags(root)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	return root
}

// execute runs a command and gives its exit code.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, meter: progress.New(stderr, isTerminal(stderr))}
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(progress.With(ctx, a.meter))
	a.meter.Clear()
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if ctx.Err() != nil {
		err = errors.New(interrupted)
	}
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	for i := range lines {
		lines[i] = human.Printable(strings.ReplaceAll(lines[i], "\t", "  "))
	}
	fmt.Fprintln(stderr, "woulddeny:", strings.Join(lines, "\n"))
	return exitError
}
