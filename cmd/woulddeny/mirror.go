package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/contract"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

type mirrorFlags struct {
	contract.MirrorOptions
	handles                    mcpcall.Handles
	reading                    capture.Options
	out                        output
	files, labelFiles          []string
	headers, oldHeaders        []string
	oldURL, oldCommand, limits string
	dryRun                     bool
}

// mirrorOnlyAsFlags say what really runs, where and how fast, or override a gate. No file or variable may.
var mirrorOnlyAsFlags = []string{
	"tools", "url", "old-url", "old-command", "header", "old-header", "rate", "concurrency", "accept", "dry-run",
}

func (a *app) mirrorCommand() *cobra.Command {
	f := mirrorFlags{MirrorOptions: contract.DefaultMirrorOptions()}
	cmd := &cobra.Command{
		Use:   "mirror [TRAFFIC…] --tools PATTERNS (--url URL | -- COMMAND…)",
		Short: "Send recorded calls to a staging MCP server and compare its answers",
		Long: `Send recorded calls to a staging MCP server, ` +
			`and compare its answers with the old server's or the recording's.

The calls really run: once on the new server and twice on the old. Only the tools named with --tools are called,
and never a call that was blocked, held, cancelled or labelled harmful. Start with --dry-run.
With no TRAFFIC it takes the stored traffic. Exit codes: 0 go, 1 no-go, 2 error, 3 inconclusive.`,
		Example: "  woulddeny mirror calls.jsonl --tools 'get_*,search' --dry-run\n" +
			"  woulddeny mirror calls.jsonl --tools 'get_*,search' --url http://localhost:8001/mcp " +
			"--old-url http://localhost:8000/mcp\n" +
			"  woulddeny mirror --tools search --old-command './server-v1' -o mirror.json -- ./server-v2",
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range mirrorOnlyAsFlags {
				cmd.Flag(name).Changed = true // settings leave such a flag alone
			}
			return applySettings(cmd)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.files = args
			if cmd.ArgsLenAtDash() >= 0 {
				f.files, f.New.Command = args[:cmd.ArgsLenAtDash()], args[cmd.ArgsLenAtDash():]
			}
			// Addresses, commands and headers may hold credentials, so the report does not repeat them.
			f.Command = commandLine(cmd, f.files, "tools", "accept", "thresholds", "labels", "from", "map")
			f.Handles = contract.Handles(f.handles)
			return a.mirror(cmd, &f)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Tools, "tools",
		nil, "the only tools that may be called, as `patterns` with commas between them")
	flags.StringVar(&f.New.URL, "url", "", "`URL` of the new server; or give its command after --")
	flags.StringVar(&f.oldURL, "old-url", "", "`URL` of the old server (default: compare with the recording)")
	flags.StringVar(&f.oldCommand, "old-command", "", "shell `command` that starts the old server")
	flags.StringArrayVar(&f.headers, "header",
		nil, "an HTTP `header` for both servers, as in 'Authorization: Bearer …' (repeatable)")
	flags.StringArrayVar(&f.oldHeaders, "old-header",
		nil, "an HTTP `header` for the old server, which then gets no --header (repeatable)")
	flags.Float64Var(&f.Rate, "rate", f.Rate, "most `calls` a second to each server")
	flags.IntVar(&f.Concurrency, "concurrency", f.Concurrency, "most `sessions` at a time")
	flags.DurationVar(&f.Timeout, "timeout", f.Timeout, "how long a call, or connecting, may take")
	flags.StringArrayVar(&f.labelFiles, "labels",
		nil, "a `file` of labels; what it calls harmful is not sent (repeatable)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "list what would be sent, and call no tool")
	flags.StringSliceVar(&f.Accept, "accept",
		nil, "`patterns` for the tools that are meant to answer differently")
	flags.StringVar(&f.limits, "thresholds", "mirror", "a thresholds `file`, or a preset")
	handleFlags(cmd, &f.handles)
	trafficFlags(cmd, &f.reading)
	f.out.flags(cmd)
	return ownSettings(cmd, "thresholds", "timeout")
}

func (f *mirrorFlags) namesServer() bool { return f.New.URL != "" || len(f.New.Command) > 0 }

// targets checks the servers' flags and completes the options from them.
func (f *mirrorFlags) targets() error {
	header, headerErr := mcpclient.ParseHeaders(f.headers)
	oldHeader, oldHeaderErr := mcpclient.ParseHeaders(f.oldHeaders)
	err := errors.Join(headerErr, oldHeaderErr)
	if len(f.oldHeaders) == 0 {
		oldHeader = header
	}
	if f.New.URL != "" {
		f.New.Header = header
	}
	if f.namesServer() || !f.dryRun {
		err = errors.Join(err, f.New.Validate())
	}
	switch {
	case f.oldURL != "" && f.oldCommand != "":
		return errors.Join(err, errors.New("name the old server with --old-url or with --old-command, not both"))
	case f.oldURL == "" && len(f.oldHeaders) > 0:
		return errors.Join(err, errors.New("--old-header needs --old-url"))
	case f.oldURL == "" && f.New.URL == "" && len(f.headers) > 0:
		return errors.Join(err, errors.New("--header needs --url or --old-url"))
	case f.oldURL != "" && f.oldURL == f.New.URL && len(f.oldHeaders) == 0,
		f.oldCommand != "" && f.oldCommand == strings.Join(f.New.Command, " "):
		return errors.Join(err, errors.New("the old server is the new one, and a server always agrees with itself"))
	case f.oldURL != "":
		f.Old = &contract.Server{URL: f.oldURL, Header: oldHeader}
	case f.oldCommand != "":
		f.Old = &contract.Server{Command: []string{"sh", "-c", f.oldCommand}}
	default:
		return err
	}
	if oldErr := f.Old.Validate(); oldErr != nil {
		err = errors.Join(err, fmt.Errorf("the old server: %w", oldErr))
	}
	return err
}

// load checks all flags, so that every mistake is told at once, and reads the labels and the thresholds.
func (f *mirrorFlags) load() error {
	var toolsErr, limitsErr error
	if len(f.Tools) == 0 {
		toolsErr = errors.New("name the tools that are safe to run again, as in --tools 'get_*,search'; " +
			"only the command line can")
	}
	labelsErr := refuseLabelsAsTraffic(f.labelFiles, f.files, f.reading)
	if labelsErr == nil {
		f.Labels, labelsErr = labels.Load(f.labelFiles...)
	}
	f.Thresholds, limitsErr = thresholds.Load(f.limits, thresholds.Defaults{Preset: "mirror"})
	inputs := slices.Concat(f.files, f.labelFiles, []string{f.limits})
	return errors.Join(toolsErr, f.targets(), f.Validate(), labelsErr, limitsErr, f.out.check(inputs...))
}

func (a *app) mirror(cmd *cobra.Command, f *mirrorFlags) error {
	ctx := cmd.Context()
	if f.dryRun && (len(f.out.files) > 0 || cmd.Flag("format").Changed) {
		a.note("a dry run makes no report, so --format and --output have no effect")
	}
	if err := f.load(); err != nil {
		return err
	}
	mirror, err := a.planMirror(cmd, f)
	if err != nil {
		return err
	}
	if f.dryRun {
		return a.listMirror(ctx, f, mirror)
	}
	// The folder is taken first, so that no call runs whose result cannot be stored.
	folder, err := evaluate.Open(ctx, a.data, cmd.Name())
	if err != nil {
		return err
	}
	verdict, err := a.runMirror(ctx, f, mirror, folder)
	if err := errors.Join(err, folder.Close()); err != nil {
		return err
	}
	return exitFor(verdict)
}

// planMirror makes no data folder, but heeds the one that is there.
func (a *app) planMirror(cmd *cobra.Command, f *mirrorFlags) (mirror *contract.Mirror, err error) {
	if len(f.files) > 0 {
		f.Traffic, err = a.openTraffic(cmd, f.files, f.reading)
		if err != nil {
			return nil, err
		}
		if !store.Exists(a.data) {
			return contract.PlanMirror(cmd.Context(), nil, f.MirrorOptions)
		}
	}
	folder, err := evaluate.OpenExisting(cmd.Context(), a.data, cmd.Name())
	if err != nil {
		return nil, err
	}
	mirror, err = contract.PlanMirror(cmd.Context(), folder, f.MirrorOptions)
	return mirror, errors.Join(err, folder.Close())
}

func (a *app) runMirror(
	ctx context.Context, f *mirrorFlags, mirror *contract.Mirror, folder *evaluate.Folder,
) (thresholds.Verdict, error) {
	if err := a.adviseMirror(ctx, mirror); err != nil {
		return "", err
	}
	a.note("sending %s, at most %v a second to each server", sizeOfMirror(mirror), f.Rate)
	report, err := mirror.Run(ctx, folder)
	if err != nil {
		return "", err
	}
	result, err := folder.Result(ctx, report.Run, f.out.reveal)
	if err != nil {
		return "", err
	}
	return result.Verdict, f.out.write(a, result)
}
