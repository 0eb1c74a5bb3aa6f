package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/data"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/replay"
	"github.com/woulddeny/woulddeny/replay/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var out output
	var sampleDir string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Judge three policies on the built-in synthetic sample",
		Long: "Judge three policies on the built-in synthetic sample: one that breaks too much, one that " +
			"stops nothing, and a good one. The runs are stored; the sample is kept apart from your traffic.",
		Example: `  woulddeny demo
  woulddeny demo --sample data`,
		Args:   cobra.NoArgs,
		PreRun: collectLessOften,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if sampleDir != "" {
				return a.writeSample(sampleDir)
			}
			if err := out.check(); err != nil {
				return err
			}
			return a.withData(cmd, true, func(folder *evaluate.Folder) error {
				return a.demo(cmd.Context(), replay.NewPipeline(folder, a.nats), &out)
			})
		},
	}
	out.flags(cmd)
	a.natsFlags(cmd.Flags())
	cmd.Flags().StringVar(&sampleDir, "sample", "", "only write the sample's files into this new `folder`")
	return ownSettings(cmd, "sample")
}

// writeSample is for those who have the binary and no checkout.
func (a *app) writeSample(dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("%s is there already; name a new folder", dir)
	}
	if err := os.CopyFS(dir, data.Sample); err != nil {
		return err
	}
	a.say("Wrote the synthetic sample to %s", dir)
	return nil
}

func (a *app) demo(ctx context.Context, pipeline replay.Pipeline, out *output) error {
	asText := out.format == "text"
	for i, step := range demo.Steps {
		result, err := step.Run(ctx, pipeline, out.reveal)
		if err != nil {
			return err
		}
		if !asText && i < len(demo.Steps)-1 {
			continue // only text can hold several reports
		}
		if asText {
			fmt.Fprintf(a.stdout, "── %s\n\n", step.Story)
		}
		if err := out.write(a, result); err != nil {
			return err
		}
		if asText {
			fmt.Fprintln(a.stdout)
		}
	}
	a.note("Try `woulddeny runs` and `woulddeny decisions --denied`, or `woulddeny init` on your own logs.")
	return nil
}
