package main

import (
	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/evaluate"
)

func (a *app) reportCommand() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Render a stored run again",
		Long: "Render a stored run, by default the latest, with today's labels. " +
			"The exit code is its verdict's, as with check.",
		Example: "  woulddeny report -o report.html",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := out.check(); err != nil {
				return err
			}
			return a.withData(cmd, false, func(folder *evaluate.Folder) error {
				result, err := folder.Result(cmd.Context(), runName(args), out.reveal)
				if err != nil {
					return err
				}
				if err := out.write(a, result); err != nil {
					return err
				}
				return exitFor(result.Verdict)
			})
		},
	}
	out.flags(cmd)
	return cmd
}

// runName is the optional argument RUN. The empty name stands for the latest run.
func runName(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
