package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/progress"
)

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	data           string
	nats           stream.Config
	meter          *progress.Meter
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// note writes progress or a warning.
func (a *app) note(format string, args ...any) {
	a.meter.Clear()
	shown := make([]any, len(args))
	for i, arg := range args {
		shown[i] = mask.Logged(arg)
	}
	fmt.Fprintln(a.stderr, human.Printable(fmt.Sprintf(format, shown...)))
}

// say writes a line of the result.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, human.Printable(fmt.Sprintf(format, args...)))
}

func (a *app) table(rows [][]string) {
	for _, line := range human.Table("", rows) {
		a.say("%s", line)
	}
}

func (a *app) natsFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.nats.URL, "nats", "", "`URL` of a NATS server with JetStream (default: embedded)")
	flags.StringVar(&a.nats.Credentials, "nats-creds", "", "NATS credentials `file`")
	flags.StringVar(&a.nats.Token, "nats-token", "", "NATS `token`; better set as WOULDDENY_NATS_TOKEN")
	flags.StringVar(&a.nats.CA, "nats-ca", "", "PEM `file` of the authority that signed the NATS server's certificate")
	flags.StringVar(&a.nats.Cert, "nats-cert", "", "PEM `file` of the client certificate")
	flags.StringVar(&a.nats.Key, "nats-key", "", "PEM `file` of the client key")
}

// withData opens the data folder for the length of do, making it if create is set.
func (a *app) withData(cmd *cobra.Command, create bool, do func(*evaluate.Folder) error) error {
	open := evaluate.OpenExisting
	if create {
		open = evaluate.Open
	}
	folder, err := open(cmd.Context(), a.data, cmd.Name())
	if err != nil {
		return err
	}
	err = do(folder)
	return errors.Join(err, folder.Close())
}

// logger writes text or, for a log collector, JSON.
func (a *app) logger(asJSON bool) *slog.Logger {
	options := &slog.HandlerOptions{ReplaceAttr: mask.LogAttr}
	if asJSON {
		return slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.stderr, options))
}
