package main

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func (a *app) convertCommand() *cobra.Command {
	var reading capture.Options
	cmd := &cobra.Command{
		Use:   "convert TRAFFIC…",
		Short: "Print traffic as call records, unmasked, without storing it",
		Long: `Print traffic as call records (JSON Lines), unmasked, without storing it.
Records that were rejected are counted in a last line, {"dropped": N},
and each doubt about a file is a line {"doubt": "…"},
so that the output cannot earn a GO that the input would not.`,
		Example: "  woulddeny convert traces.json > calls.jsonl",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out := bufio.NewWriter(a.stdout)
			records := capture.NewWriter(out)
			gaps, err := a.readRecords(cmd, args, reading, func(r *record.Record) error {
				return records.Write(r.Call)
			})
			if gaps.Rejected > 0 {
				gaps.Doubts = append(gaps.Doubts, "convert rejected "+human.Count(gaps.Rejected, "record")+
					", which may hold calls; mend them and convert again")
			}
			for _, doubt := range gaps.Doubts {
				_, _ = fmt.Fprintf(out, "{\"doubt\":%s}\n", toolcall.Text(doubt)) // Flush reports a failure
			}
			if gaps.Dropped > 0 {
				_, _ = out.Write(capture.DroppedLine(int(gaps.Dropped))) // Flush reports a failure
			}
			return errors.Join(err, out.Flush())
		},
	}
	trafficFlags(cmd, &reading)
	return cmd
}
