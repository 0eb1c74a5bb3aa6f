package main

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/server/console"
	"github.com/woulddeny/woulddeny/server/webguard"
)

// who names the person at this terminal, for the record.
func who() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), "unknown")
}

type reviewFlags struct {
	guard          webguard.Guard
	listen, source string
	open           bool
}

func (a *app) reviewCommand() *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:     "review [RUN]",
		Short:   "Open the console on a run, to label its denials",
		Example: "  woulddeny review",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withData(cmd, false, func(folder *evaluate.Folder) error {
				return a.review(cmd.Context(), folder, runName(args), &f)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:0", "the `address` to serve at; beyond loopback it needs a token")
	flags.StringVar(&f.guard.Token, "token", "",
		"a `token` that the page asks for; better set as WOULDDENY_TOKEN")
	flags.StringVar(&f.source, "source", "review by "+who(), "`who` gives the labels")
	accessFlags(flags, &f.guard)
	flags.BoolVar(&f.open, "open", true, "open a browser")
	return ownSettings(cmd, "listen")
}

func (a *app) review(ctx context.Context, folder *evaluate.Folder, run string, f *reviewFlags) error {
	r, err := folder.PolicyRun(ctx, run)
	if err != nil {
		return err
	}
	listener, err := f.guard.Listen(f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	if !folder.Borrowed() {
		stop, err := folder.Lend()
		if err != nil {
			return err
		}
		defer stop()
	}
	mux := http.NewServeMux()
	handler := &console.Handler{Folder: folder, Source: f.source}
	if run != "" && run != "latest" { // otherwise the tabs lead on to a later check
		handler.Run = r.ID
	}
	handler.Mount(mux, f.guard)
	url := f.guard.URL(listener) + "/review/"
	a.say("%s", url)
	a.note("Reviewing run %s. Labels are saved as you go; Ctrl-C ends.", r.ID)
	if f.open && isTerminal(a.stdout) {
		go openBrowser(url)
	}
	return webguard.Serve(ctx, listener, mux)
}

// openBrowser may fail unnoticed, since the address has been printed.
func openBrowser(url string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	_ = exec.Command(opener, url).Run()
}
