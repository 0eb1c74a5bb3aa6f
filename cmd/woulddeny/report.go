package main

import (
	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/internal/pipeline"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/store"
)

func (a *app) reportCommand() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Render a stored run again",
		Long:  "Render a stored run, by default the latest, with today's labels. The exit code is its verdict's, as with check.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := out.check(); err != nil {
				return err
			}
			return a.withRun(cmd, (*store.Store).Run, args, func(_ *store.Folder, s *store.Store, r *run.Run) error {
				result, err := pipeline.Report(s, r, out.reveal)
				if err == nil {
					err = out.write(a, result)
				}
				if err != nil {
					return err
				}
				return exitFor(result.Verdict)
			})
		},
	}
	out.flags(cmd)
	return cmd
}
