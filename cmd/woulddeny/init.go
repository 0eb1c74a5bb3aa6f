package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/draft/learn"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

func (a *app) initCommand() *cobra.Command {
	var (
		reading capture.Options
		dir     string
		force   bool
	)
	cmd := &cobra.Command{
		Use:     "init TRAFFIC…",
		Short:   "Write a starter policy.yaml and thresholds.yaml from traffic",
		Example: "  woulddeny init calls.jsonl",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			policyFile, thresholdsFile := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "thresholds.yaml")
			for _, path := range []string{policyFile, thresholdsFile} {
				if _, err := os.Stat(path); err == nil && !force {
					return fmt.Errorf("%s exists; move it, name another --dir, or give --force", path)
				}
			}
			starter := learn.Starter()
			if _, err := a.readRecords(cmd, args, reading, starter.Add); err != nil {
				return err
			}
			result, err := starter.Finish()
			if err != nil {
				return err
			}
			err = errors.Join(
				os.MkdirAll(dir, 0o755),
				os.WriteFile(policyFile, []byte(result.Text), 0o644),
				os.WriteFile(thresholdsFile, []byte(learn.StarterThresholds), 0o644),
			)
			if err != nil {
				return err
			}
			next := slices.Concat([]string{"woulddeny", "check"}, args, flagWords(cmd, "from", "map"),
				[]string{"--candidate", policyFile, "--thresholds", thresholdsFile})
			a.say("Wrote %s and %s. For a first verdict:", policyFile, thresholdsFile)
			a.say("  %s", human.ShellWords(next))
			return nil
		},
	}
	trafficFlags(cmd, &reading)
	cmd.Flags().StringVar(&dir, "dir", ".", "the `folder` to write to")
	cmd.Flags().BoolVar(&force, "force", false, "overwrite existing files")
	return cmd
}
