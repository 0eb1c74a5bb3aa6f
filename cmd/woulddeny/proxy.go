package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/enforce/proxy"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

type proxyFlags struct {
	proxy.Options
	to                                 proxy.Destinations
	policyFile, mode, upstream, listen string
	approval                           approval.Source
	settings                           engine.Settings
	stateDir                           string
	rollout                            bool
}

func (a *app) proxyCommand() *cobra.Command {
	var f proxyFlags
	cmd := &cobra.Command{
		Use:   "proxy (-- COMMAND… | --upstream URL --listen ADDR)",
		Short: "Record the tool calls that pass to an MCP server",
		Long: `Stand in front of an MCP server, over stdio or Streamable HTTP, and record each tools/call.
With --policy, each record also says what that policy decided. Messages are forwarded unchanged,
unless --mode enforce or --rollout has the proxy stop a call.
Over stdio the exit code is the server's.`,
		Example: `  woulddeny proxy --out calls.jsonl -- my-mcp-server --its-flag
  woulddeny proxy --out calls.jsonl --policy policy.yaml --upstream http://127.0.0.1:8000/mcp --listen 127.0.0.1:8931`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd, args); err != nil {
				return err
			}
			return a.runProxy(cmd, &f, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.upstream, "upstream", "", "`URL` of a Streamable HTTP server")
	flags.StringVar(&f.listen, "listen", "", "loopback `address` at which clients reach --upstream")
	flags.StringVar(&f.to.File, "out", "", "append records to this `file`")
	flags.StringVar(&f.to.ServeURL, "serve", "", "send records to woulddeny serve at this `URL`")
	flags.StringVar(&f.to.Token, "ingest-token", "", "`token` for --serve; better set as WOULDDENY_INGEST_TOKEN")
	flags.StringVar(&f.to.ServeCA, "serve-ca", "", "PEM `file` of the authority that signed serve's certificate")
	a.natsFlags(flags)
	flags.Lookup("nats").Usage = "send records to the NATS server at this `URL`"
	flags.StringVar(&f.to.SpoolDir, "spool", "", "`folder` for records that wait to be sent (default: spool in --data)")
	flags.Int64Var(&f.to.SpoolMiB, "spool-mib", 1024, "most that the spool holds, in `MiB`")
	flags.StringVar(&f.policyFile, "policy", "", "record what this `policy` decides: a file, a folder or a list")
	agentFlags(cmd, &f.settings)
	flags.StringVar(&f.mode, "mode", "", "`mode` of --policy: observe, monitor (default) or enforce")
	approvalFlags(flags, &f.approval)
	flags.StringVar(&f.Forced, "force", "", "enforce without a GO, for this `reason`, which every record then carries")
	flags.BoolVar(&f.rollout, "rollout", false, "take policy and mode from the rollout in --nats")
	flags.StringVar(&f.stateDir, "state", "",
		"keep budgets, rate limits and history in this `folder`, across processes")
	flags.StringVar(&f.Agent, "agent", "", "`name` of the agent that makes the calls")
	flags.StringVar(&f.Server, "server", "", "`name` of the server (default: the one it gives in the handshake)")
	flags.StringVar(&f.Session, "session", "", "`name` of the session of calls that name none themselves")
	flags.StringVar(&f.SessionKey, "session-key", "", "`key` in a request's _meta that names its session")
	flags.StringVar(&f.SessionHeader, "session-header", "", "HTTP `header` that names the session; its value is hashed")
	handleFlags(cmd, &f.Handles)
	identityFlags(cmd, &f.Identity)
	flags.BoolVar(&f.DropResults, "drop-results", false, "record no results")
	flags.BoolVar(&f.MetadataOnly, "metadata-only", false, "record neither arguments nor results")
	flags.DurationVar(&f.Grace, "grace", 10*time.Second, "how long calls in flight may take when the proxy stops")
	return ownSettings(cmd, "mode", "agent", "server", "policy", "out", "listen", "upstream", "session", "state")
}

func (f *proxyFlags) check(cmd *cobra.Command, command []string) error {
	f.Mode = toolcall.Mode(strings.ToUpper(cmp.Or(f.mode, "monitor")))
	switch {
	case len(command) > 0 && cmd.ArgsLenAtDash() != 0:
		return errors.New("put -- before the server's command, as in: woulddeny proxy --out calls.jsonl -- COMMAND")
	case len(command) > 0 && (f.upstream != "" || f.listen != ""):
		return errors.New("give either a command after -- or --upstream with --listen, not both")
	case len(command) == 0 && (f.upstream == "" || f.listen == ""):
		return errors.New("name the server: -- COMMAND, or --upstream URL with --listen ADDR")
	case cmd.Flag("serve").Changed && cmd.Flag("nats").Changed && !f.rollout:
		return errors.New("give either --serve or --nats, not both")
	case f.rollout && (f.policyFile != "" || cmd.Flag("nats").Value.String() == ""):
		return errors.New("--rollout needs --nats URL, and takes the place of --policy")
	case f.Mode != toolcall.Observe && f.Mode != toolcall.Monitor && f.Mode != toolcall.Enforce:
		return fmt.Errorf("--mode %s: use observe, monitor or enforce", f.mode)
	case f.Forced != "" && f.Mode != toolcall.Enforce:
		return errors.New("--force is for --mode enforce")
	case f.mode != "" && f.policyFile == "":
		return errors.New("--mode needs a policy; add --policy FILE")
	case f.stateDir != "" && f.policyFile == "" && !f.rollout:
		return errors.New("--state needs a policy; add --policy FILE or --rollout")
	}
	return nil
}

func (a *app) runProxy(cmd *cobra.Command, f *proxyFlags, command []string) (err error) {
	ctx := cmd.Context()
	f.Warn = func(format string, args ...any) { a.note("woulddeny proxy: "+format, args...) }
	if f.rollout {
		f.Rollout, err = proxy.Follow(ctx, a.nats, f.Warn)
	} else if f.policyFile != "" {
		f.Policy, err = policy.Load(f.policyFile, policy.WithSettings(f.settings))
	}
	if err == nil && f.Mode == toolcall.Enforce && f.Policy != nil {
		err = f.Policy.CheckEnforceable()
	}
	if err == nil && f.Mode == toolcall.Enforce {
		err = a.gate(cmd, f)
	}
	if err == nil && f.Mode == toolcall.Enforce && f.Policy.Terms().Asks {
		f.Warn("calls that %s asks about will be refused; a proxy with --rollout holds them for a person",
			f.Policy.Name())
	}
	if err == nil && f.stateDir != "" {
		f.State, err = decide.OpenState(ctx, f.stateDir, f.Warn)
	}
	if err != nil {
		return err
	}
	f.to.NATS = a.nats
	f.to.SpoolDir = cmp.Or(f.to.SpoolDir, filepath.Join(a.data, proxy.SpoolDirName))
	route := proxy.Route{
		Command: command, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr, Upstream: f.upstream, Listen: f.listen,
	}
	code, err := proxy.Run(ctx, f.Options, route, f.to)
	if err != nil || code == 0 {
		return err
	}
	return exitCode(code)
}

// handleFlags say where a server's conversation handles travel.
func handleFlags(cmd *cobra.Command, handles *mcpcall.Handles) {
	flags, ag2 := cmd.Flags(), mcpcall.AG2
	flags.StringVar(&handles.Tool, "handle-tool", ag2.Tool, "`tool` that takes a conversation handle")
	flags.StringVar(&handles.Argument, "handle-argument", ag2.Argument, "`argument` that carries the handle")
	flags.StringVar(&handles.MetaKey, "handle-key", ag2.MetaKey, "`key` in a result's _meta that returns a handle")
	flags.StringVar(&handles.Refusal, "handle-refusal", ag2.Refusal, "`text` of the error for an unknown handle")
}

// identityFlags say where a request tells who is calling.
func identityFlags(cmd *cobra.Command, i *proxy.Identity) {
	flags := cmd.Flags()
	flags.StringVar(&i.PrincipalClaim, "principal-claim", "", "`claim` of the bearer token that names the principal")
	flags.StringSliceVar(&i.Claims, "claims", nil, "`names` of the token's claims to record, such as groups,role")
	flags.StringVar(&i.TokenHeader, "token-header", "", "HTTP `header` with the token (default: Authorization)")
	flags.StringVar(&i.JWKS, "jwks", "", "verify tokens against the keys in this `file` or URL")
	flags.StringVar(&i.Issuer, "issuer", "", "`issuer` that a verified token must name")
	flags.StringVar(&i.Audience, "audience", "", "`audience` that a verified token must name")
	flags.StringVar(&i.PrincipalHeader, "principal-header", "", "HTTP `header` that names the principal")
	flags.StringToStringVar(&i.ClaimHeaders, "claim-header", nil, "`claim=header` for a claim that a header lists")
	flags.BoolVar(&i.TrustGateway, "trust-gateway", false, "a gateway in front has verified the token or the headers")
}
