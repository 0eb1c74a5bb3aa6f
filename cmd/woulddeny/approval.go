package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/evaluate/report"
)

func approvalFlags(flags *pflag.FlagSet, source *approval.Source) {
	flags.StringVar(&source.ReportFile, "approval", "",
		"a JSON `report` with the GO that enforcing needs (default: the latest verdict in --data)")
	approvalAgeFlag(flags, &source.MaxAge)
}

func approvalAgeFlag(flags *pflag.FlagSet, maxAge *time.Duration) {
	*maxAge = approval.DefaultAge
	flags.Var(age{maxAge}, "approval-age", "how long a GO approves enforcement; 0 is for ever")
}

// approvals completes the flags' source.
func (a *app) approvals(cmd *cobra.Command, source approval.Source) approval.Source {
	source.DataDir, source.Command = a.data, cmd.Name()
	return source
}

// gate lets the proxy enforce only what has earned it.
func (a *app) gate(cmd *cobra.Command, f *proxyFlags) error {
	if f.Forced != "" {
		f.Warn("enforcing %s without a GO, forced by %s: %s", f.Policy.Name(), who(), f.Forced)
		f.Forced = who() + ": " + f.Forced
		return nil
	}
	agent := report.Agent{Name: f.Agent, Key: report.AgentKey(f.Agent)}
	request := approval.Request{Digest: f.Policy.Digest(), Agents: []report.Agent{agent}}
	found, err := a.approvals(cmd, f.approval).Find(cmd.Context(), request)
	if err == nil {
		f.Warn("enforcing %s: %s", f.Policy.Name(), found)
	}
	return err
}
