package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

func (a *app) runsCommand() *cobra.Command {
	var as string
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List the stored runs, latest first",
		Example: "  woulddeny runs",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if as, err = hint.OneOf("format", as, "text", "json"); err != nil {
				return err
			}
			return a.withData(cmd, false, func(folder *evaluate.Folder) error {
				runs, err := folder.Runs(cmd.Context())
				if err != nil {
					return err
				}
				if as == "json" {
					return format.WriteJSON(a.stdout, runs)
				}
				a.listRuns(runs)
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&as, "format", "text", "text or json")
	return ownSettings(cmd, "format")
}

func (a *app) listRuns(runs []evaluate.Summary) {
	rows := [][]string{{"RUN", "CREATED (UTC)", "VERDICT", "CALLS", "BASELINE", "CANDIDATES"}}
	for _, r := range runs {
		rows = append(rows, []string{
			r.Run, r.Created.Format(time.DateTime), cmp.Or(string(r.Verdict), "-"), human.Int(r.Calls),
			r.Baseline, strings.Join(r.Candidates, ", "),
		})
	}
	a.table(rows)
}
