package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/enforce/hooks"
)

type hookFlags struct {
	hooks.Client
	printSettings, asCommand, send bool
}

func (a *app) hookCommand() *cobra.Command {
	f := hookFlags{Client: hooks.Client{Warn: a.hookNote}}
	cmd := &cobra.Command{
		Use:   "hook (claude-code | codex | gemini) --serve URL",
		Short: "Put a coding agent's calls to serve, as its hook",
		Long: `Post the hook event on standard input to serve, and print the answer for the agent.
While serve is away, events are spooled and sent later.
The token is taken from WOULDDENY_HOOK_TOKEN. No other variable and no settings file is read,
since a hook runs in whatever folder the agent works in.`,
		Example: `  woulddeny hook codex --serve https://woulddeny.example.com --agent payments --print-settings`,
		Args:    func(cmd *cobra.Command, args []string) error { return a.harmless(cobra.ExactArgs(1)(cmd, args)) },
		// This takes the place of the root's, which reads the settings.
		PersistentPreRun: func(*cobra.Command, []string) {},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.harmless(a.runHook(cmd, &f, args[0]))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Serve, "serve", "", "`URL` of woulddeny serve")
	flags.StringVar(&f.CA, "serve-ca", "", "PEM `file` of the authority that signed serve's certificate")
	flags.StringVar(&f.Team, "agent", "", "the calls' agent, such as a team's `name` (default: the client's)")
	flags.StringVar(&f.SpoolDir, "spool", "", "`folder` for events that wait (default: woulddeny in the user's cache)")
	flags.BoolVar(&f.FailOpen, "fail-open", false, "let calls run while serve is away, though a policy is enforced")
	flags.BoolVar(&f.printSettings, "print-settings", false, "print the settings that set this hook up")
	flags.BoolVar(&f.asCommand, "as-command", false, "print a command hook for Claude Code, not an HTTP hook")
	flags.BoolVar(&f.send, "send", false, "send the spooled events, and read none")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return a.harmless(err) })
	return cmd
}

func (a *app) hookNote(format string, args ...any) { a.note("woulddeny hook: "+format, args...) }

// harmless reports an error with the exit code 1. Agents take 2 for an order to block the call, or the prompt.
func (a *app) harmless(err error) error {
	if err == nil {
		return nil
	}
	a.hookNote("%v", err)
	return exitCode(1)
}

func (a *app) runHook(cmd *cobra.Command, f *hookFlags, agent string) (err error) {
	if f.Agent, err = hooks.Named(agent); err != nil {
		return err
	}
	if f.printSettings {
		return a.printHookSettings(cmd, f)
	}
	if f.SpoolDir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("%w; name a folder with --spool", err)
		}
		f.SpoolDir = filepath.Join(cache, "woulddeny")
	}
	f.Token = os.Getenv(hooks.TokenVariable)
	if err := f.Open(); err != nil {
		return err
	}
	if f.send {
		return f.Send(cmd.Context())
	}
	event, err := io.ReadAll(a.stdin)
	if err != nil {
		return err
	}
	answer, waiting := f.Handle(cmd.Context(), event)
	fmt.Fprintln(a.stdout, answer)
	if waiting {
		if err := startSender(hookWords(cmd, f)); err != nil {
			a.hookNote("the spool is not being sent: %v", err)
		}
	}
	return nil
}

// hookWords are the arguments that run this hook.
func hookWords(cmd *cobra.Command, f *hookFlags) []string {
	words := []string{"hook", f.Agent.Name}
	for _, name := range []string{"serve", "serve-ca", "agent", "spool"} {
		if flag := cmd.Flag(name); flag.Changed {
			words = append(words, "--"+name, flag.Value.String())
		}
	}
	if f.FailOpen {
		words = append(words, "--fail-open")
	}
	return words
}

// startSender starts a process that outlives the hook, and that the agent does not wait for.
func startSender(words []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	sender := exec.Command(self, append(words, "--send")...)
	sender.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return sender.Start()
}

func (a *app) printHookSettings(cmd *cobra.Command, f *hookFlags) error {
	route, err := f.Route()
	if err != nil {
		return err
	}
	settings, overHTTP := f.Agent.HTTPSettings(route)
	switch {
	case !overHTTP || f.asCommand:
		settings, err = f.Agent.CommandSettings(append([]string{"woulddeny"}, hookWords(cmd, f)...))
	case f.CA != "" || f.SpoolDir != "":
		err = errors.New("--serve-ca and --spool are for a command hook; add --as-command")
	}
	if err == nil {
		_, err = io.WriteString(a.stdout, settings)
	}
	return err
}
