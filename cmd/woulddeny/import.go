package main

import (
	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/replay"
)

func (a *app) importCommand() *cobra.Command {
	var reading capture.Options
	var withoutPayloads bool
	cmd := &cobra.Command{
		Use:   "import TRAFFIC…",
		Short: "Store traffic without judging it",
		Long:  "Store traffic without judging it. Importing a file again, or after it has grown, adds each call once.",
		Example: `  woulddeny import logs/
  woulddeny import s3://agent-logs/2026/12/ --keep-payloads=false`,
		Args:   cobra.MinimumNArgs(1),
		PreRun: collectLessOften,
		RunE: func(cmd *cobra.Command, args []string) error {
			traffic, err := a.openTraffic(cmd, args, reading)
			if err != nil {
				return err
			}
			return a.withData(cmd, true, func(folder *evaluate.Folder) error {
				if withoutPayloads {
					if err := a.dropPayloads(cmd.Context(), folder); err != nil {
						return err
					}
				}
				added, stored, err := replay.NewPipeline(folder, a.nats).Import(cmd.Context(), traffic)
				if err == nil {
					a.say("%s added; %s stored in %s", human.Count(added, "new call"), human.Int(stored), a.data)
				}
				return err
			})
		},
	}
	trafficFlags(cmd, &reading)
	keepPayloadsFlag(cmd.Flags(), &withoutPayloads)
	a.natsFlags(cmd.Flags())
	return cmd
}
