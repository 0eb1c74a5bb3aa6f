package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/toolcall"
)

func (a *app) decisionsCommand() *cobra.Command {
	var (
		options    evaluate.DecisionsOptions
		path, mode string
	)
	cmd := &cobra.Command{
		Use:     "decisions [RUN]",
		Short:   "Print a run's decisions, one per call and candidate",
		Example: "  woulddeny decisions --denied --format csv",
		Args:    cobra.MaximumNArgs(1),
		PreRun:  func(cmd *cobra.Command, _ []string) { collectLessOften(cmd, nil) },
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			format := cmp.Or(options.Format, strings.TrimPrefix(filepath.Ext(path), "."), "jsonl")
			if options.Format, err = hint.OneOf("format", format, "jsonl", "csv", "parquet"); err != nil {
				return err
			}
			if options.Format == "parquet" && path == "" && isTerminal(a.stdout) {
				return errors.New("a Parquet file is binary; give --output FILE")
			}
			options.Mode = toolcall.Mode(mode)
			return a.withData(cmd, false, func(folder *evaluate.Folder) error {
				if path == "" {
					return folder.WriteDecisions(cmd.Context(), a.stdout, runName(args), options)
				}
				return folder.SaveDecisions(cmd.Context(), path, runName(args), options)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Format, "format", "", "jsonl (default), csv or parquet")
	flags.StringVarP(&path, "output", "o", "", "write to this `file`; the extension picks the format")
	flags.StringVar(&mode, "mode", "", "monitor or enforce (default: the run's)")
	flags.BoolVar(&options.Denied, "denied", false, "only calls that are denied or unevaluated")
	flags.BoolVar(&options.Asked, "asked", false, "only calls that a person is asked about; with --denied, both")
	flags.BoolVar(&options.WithBaseline, "with-baseline", false, "the baseline's rows too")
	revealFlag(cmd, &options.Reveal)
	return ownSettings(cmd, "format", "output", "mode")
}
