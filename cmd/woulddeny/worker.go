package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/plan"
	"github.com/woulddeny/woulddeny/replay/worker"
)

func (a *app) workerCommand() *cobra.Command {
	var logJSON bool
	var engines plan.Plan
	cmd := &cobra.Command{
		Use:   "worker --nats URL",
		Short: "Share the replay of serve's live traffic",
		Long: "Share the replay of serve's live traffic. " +
			"A worker needs no files: policies and session state are in NATS.",
		Example: "  woulddeny worker --nats nats://127.0.0.1:4222",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.nats.URL == "" {
				return errors.New("name the NATS server that serve uses with --nats URL")
			}
			for _, engine := range engines.Candidates {
				if !strings.HasPrefix(engine, "exec:") {
					return errors.New("--engine takes exec:COMMAND, spelt exactly as it is for serve")
				}
			}
			a.nats.Patient = true
			bus, err := stream.Connect(a.nats)
			if err != nil {
				return err
			}
			defer bus.Close()
			worker.Run(cmd.Context(), bus, engines, a.logger(logJSON))
			return nil
		},
	}
	a.natsFlags(cmd.Flags())
	cmd.Flags().StringArrayVar(&engines.Candidates, "engine", nil,
		"an external engine that this worker may start: the same `exec:COMMAND` that serve has (repeatable)")
	cmd.Flags().DurationVar(&engines.EngineTimeout, "engine-timeout", time.Minute,
		"how long an external engine may take over a batch of calls")
	cmd.Flags().BoolVar(&logJSON, "log-json", false, "log as JSON")
	return cmd
}
