package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/server"
)

type serveFlags struct {
	server.Options
	listen              string
	logJSON             bool
	sizeMiB, backlogMiB int64
}

func (a *app) serveCommand() *cobra.Command {
	f := new(serveFlags)
	cmd := &cobra.Command{
		Use:   "serve [--candidate POLICY]",
		Short: "Take live traffic and keep a verdict current",
		Long: "Take live traffic from proxies, NATS, HTTP and OTLP, replay it, and keep a verdict current. " +
			"Without a candidate it only records.",
		Example: `  woulddeny serve --baseline current.yaml --candidate new.yaml
  woulddeny serve --keep-payloads=false`,
		Args:   cobra.NoArgs,
		PreRun: runMoreThreads,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.NATS = a.nats
			f.Log = a.logger(f.logJSON)
			f.Live.MaxSize = f.sizeMiB << 20
			f.Live.MaxBacklog = f.backlogMiB << 20
			f.Live.Plan.Command = commandLine(cmd, nil,
				"baseline", "candidate", "deployed", "thresholds", "mode", "window", "home", "approval-policy",
				"query", "adapter", "drills", "accept", "prices")
			listener, err := f.Listen(f.listen)
			if err != nil {
				return err
			}
			withFolder := func(use func(*evaluate.Folder) error) error { return a.withData(cmd, true, use) }
			return server.KeepRunning(cmd.Context(), withFolder, listener, f.Options)
		},
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	a.natsFlags(flags)
	flags.StringVar(&a.nats.Listen, "nats-listen", "",
		"let proxies and workers reach the embedded NATS server at this `address`")
	flags.IntVar(&a.nats.Replicas, "replicas", 0,
		"copies of each stream on a NATS cluster (default: as many as the streams have, or 1)")
	return ownSettings(cmd, "listen")
}

func (f *serveFlags) addTo(cmd *cobra.Command) {
	planFlags(cmd, &f.Live.Plan)
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7878",
		"the `address` for HTTP and OTLP; beyond loopback it needs a token")
	flags.StringVar(&f.Guard.Token, "token", "", "the `token` that may do everything; better set as WOULDDENY_TOKEN")
	flags.StringVar(&f.Guard.IngestToken, "ingest-token", "",
		"a `token` that may only send traffic; better set as WOULDDENY_INGEST_TOKEN")
	flags.StringVar(&f.Guard.GateToken, "gate-token", "",
		"a `token` that may only ask the deployment gates; better set as WOULDDENY_GATE_TOKEN")
	flags.StringVar(&f.Guard.MetricsToken, "metrics-token", "",
		"a `token` that may only read /metrics; better set as WOULDDENY_METRICS_TOKEN")
	flags.StringVar(&f.Guard.HookToken, "hook-token", "",
		"a `token` that may only send hook events and gateways' questions; better set as WOULDDENY_HOOK_TOKEN")
	flags.IntVar(&f.MetricsValues, "metrics-values", 20,
		"the `number` of agents, of tools and of rules that /metrics names, up to 50")
	accessFlags(flags, &f.Guard)
	flags.StringVar(&f.Webhook, "webhook", "", "`URL` to tell of a rollback; better set as WOULDDENY_WEBHOOK")

	f.Live.Silence = time.Hour
	f.Live.Window = day
	f.Live.SessionIdle = day
	f.Live.Retain = 30 * day
	flags.Var(age{&f.Live.Silence}, "silence", "give no go after this long without a call; 0 to wait for ever")
	flags.Var(age{&f.Live.Window}, "window", "judge the calls that arrived within about this long")
	flags.Var(age{&f.Live.SessionIdle}, "session-idle", "forget a session's budget after this long without a call")
	approvalAgeFlag(flags, &f.ApprovalAge)
	flags.Var(retention{age{&f.Live.Retain}}, "retain", "delete runs and traffic older than this; 0 keeps them")

	flags.Int64Var(&f.sizeMiB, "max-size", 10240, "delete the oldest traffic past this many `MiB`; 0 for no limit")
	flags.Int64Var(&f.backlogMiB, "max-backlog", 1024,
		"refuse calls while this many `MiB` are waiting to be decided and stored")
	flags.BoolVar(&f.Live.Replay, "replay", true, "decide calls here too; false leaves that to workers")
	flags.BoolVar(&f.logJSON, "log-json", false, "log as JSON")
}
