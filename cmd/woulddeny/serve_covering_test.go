package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// serveAtGo starts a serve whose candidate blocks rm, and gives it harmless calls until it says go.
func serveAtGo(t *testing.T, args ...string) (s *served, policy string) {
	policy = blocklist(t, "rm")
	s = startServe(t, append(args, "--candidate", policy)...)
	s.send(sessionsOf("read", 0, 400))
	s.await("/v1/gates/argo", "verdict", "go")
	return s, policy
}

// deniedCalls turn that go into a no-go.
func deniedCalls() string { return sessionsOf("rm", 1000, 1500) }

func (s *served) get(route, path string) string {
	_, body := s.request("GET", route, "")
	return gjson.Get(body, path).String()
}

func (s *served) stop() {
	testkit.OK(s.t, s.cmd.Process.Signal(syscall.SIGTERM))
	testkit.OK(s.t, s.cmd.Wait())
}

// storedVerdicts are those of the latest run, by every way of reading a data folder.
func storedVerdicts(t *testing.T, data string) map[string]string {
	return map[string]string{
		"runs":            cliJSON(t, "runs", "--data", data).Get("0.verdict").Str,
		"report":          cliJSON(t, "report", "--data", data).Get("verdict").Str,
		"report --reveal": cliJSON(t, "report", "--reveal", "--data", data).Get("verdict").Str,
	}
}

func findApproval(t *testing.T, data string) error {
	digest := cliJSON(t, "report", "--data", data).Get("candidates.0.digest").Str
	_, err := approval.Source{DataDir: data, Command: "test"}.Find(t.Context(), approval.Request{Digest: digest})
	return err
}

func wantStored(t *testing.T, data, want string) {
	t.Helper()
	for way, got := range storedVerdicts(t, data) {
		if got != want {
			t.Errorf("%s says %s, want %s", way, got, want)
		}
	}
	if err := findApproval(t, data); (err == nil) != (want == "go") {
		t.Errorf("the verdict is %s, and the search for an approval gives %v", want, err)
	}
}

func TestNoAnswerIsGoOnceDeniedCallsAreAcknowledged(t *testing.T) {
	t.Parallel()
	for way, isGo := range map[string]func(*served) bool{
		"argo":    func(s *served) bool { return s.get("/v1/gates/argo", "verdict") == "go" },
		"flagger": func(s *served) bool { return s.answers("POST", "/v1/gates/flagger/confirm-promotion", "") },
		"verdict": func(s *served) bool { return s.get("/v1/verdict", "verdict") == "go" },
		"report":  func(s *served) bool { return s.get("/v1/report", "verdict") == "go" },
		"metrics": func(s *served) bool {
			_, body := s.request("GET", "/metrics", "")
			return strings.Contains(body, `verdict="go"} 1`)
		},
		"another command": func(s *served) bool {
			return cliJSON(s.t, "report", "--data", s.data).Get("verdict").Str == "go"
		},
	} {
		t.Run(way, func(t *testing.T) {
			s, _ := serveAtGo(t)
			eventually(t, "harmless calls are a go", func() bool { return isGo(s) })
			s.send(deniedCalls())
			if isGo(s) {
				t.Error("the go leaves out acknowledged calls")
			}
		})
	}
}

func TestAGateCoversTheIngestSubjectAndThePolicyFile(t *testing.T) {
	t.Parallel()
	bus := freeAddress(t)
	s, policy := serveAtGo(t, "--nats-listen", bus)
	client, err := nats.Connect(bus)
	testkit.OK(t, err)
	defer client.Close()
	js, err := jetstream.New(client)
	testkit.OK(t, err)

	for n := 400; n < 410; n++ {
		_, err = js.Publish(t.Context(), "woulddeny.ingest", []byte(sessionsOf("read", n, n+1)))
		testkit.OK(t, err)
		_, body := s.request("GET", "/v1/gates/argo", "")
		answer := gjson.Parse(body)
		// The first 400 calls were one arrival.
		covers := answer.Get("calls").Int() == int64(n+1) && answer.Get("position").Int() == int64(n-398)
		if answer.Get("verdict").Str == "go" && !covers {
			t.Fatalf("after %d calls: %s", n+1, body)
		}
	}
	s.await("/v1/gates/argo", "[verdict,calls]", `["go",410]`)

	testkit.OK(t, os.WriteFile(policy, []byte("rules: [{type: tool_blocklist, blocked: [read]}]"), 0o600))
	if s.get("/v1/gates/argo", "verdict") == "go" {
		t.Error("the go is that of the policy as it was")
	}
}

func TestAGateSaysGoWhileCallsKeepArriving(t *testing.T) {
	t.Parallel()
	s, _ := serveAtGo(t)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for n := 400; ctx.Err() == nil; n++ {
			s.request("POST", "/v1/calls", sessionsOf("read", n, n+1))
		}
	}()
	defer func() {
		stop()
		<-stopped
	}()
	eventually(t, "the gate says go on new calls", func() bool {
		_, body := s.request("GET", "/v1/gates/argo", "")
		return gjson.Get(body, "verdict").Str == "go" && gjson.Get(body, "calls").Int() > 450
	})
}

func TestOnlyARunThatWasClosedKeepsItsGo(t *testing.T) {
	t.Parallel()
	s, policy := serveAtGo(t)
	wantStored(t, s.data, "go")

	s.kill()
	wantStored(t, s.data, "inconclusive")

	s.start()
	s.send(sessionsOf("read", 400, 500))
	s.await("/v1/gates/argo", "[verdict,calls]", `["go",500]`)
	s.stop()
	wantStored(t, s.data, "go")

	// The run is open again before a call is acknowledged.
	s.start()
	s.send(sessionsOf("read", 500, 501))
	s.kill()
	wantStored(t, s.data, "inconclusive")

	// A dead serve does not stand in the way of later evidence.
	cli(t, "check", "--candidate", policy, "--data", s.data)
	wantStored(t, s.data, "go")
}

func TestARunThatWasStoppedWithCallsWaitingIsNoGo(t *testing.T) {
	t.Parallel()
	bus := freeAddress(t)
	s := startServe(t, "--candidate", blocklist(t, "rm"), "--replay=false", "--nats-listen", bus)
	worker := startDaemon(t, "woulddeny", "worker", "--nats", bus)
	s.send(sessionsOf("read", 0, 400))
	s.await("/v1/gates/argo", "verdict", "go")
	worker.kill()
	s.send(deniedCalls())
	s.stop()
	wantStored(t, s.data, "inconclusive")

	s.start()
	worker.start()
	s.await("/v1/verdict", "[verdict,calls]", `["no-go",900]`)
}

func TestAnImportThatWaitsForItsInputLetsTheVerdictMove(t *testing.T) {
	t.Parallel()
	s, _ := serveAtGo(t)
	slow := exec.CommandContext(t.Context(), "woulddeny", "import", "-", "--data", s.data)
	input, err := slow.StdinPipe()
	testkit.OK(t, err)
	var out strings.Builder
	slow.Stdout = &out
	testkit.OK(t, slow.Start())
	// This is more than a pipe holds, so the import has begun to read once it is written.
	_, err = io.WriteString(input, sessionsOf("read", 5000, 9000))
	testkit.OK(t, err)

	s.send(deniedCalls())
	s.await("/v1/verdict", "[verdict,calls]", `["no-go",900]`)
	testkit.OK(t, input.Close())
	testkit.OK(t, slow.Wait())
	if !strings.HasPrefix(out.String(), "4,000 new calls") {
		t.Error(out.String())
	}
}

func TestACommandThatKeepsWritingCannotFreezeAGo(t *testing.T) {
	t.Parallel()
	s, _ := serveAtGo(t)
	folder, err := evaluate.Open(t.Context(), s.data, "test")
	testkit.OK(t, err)
	defer folder.Close()
	testkit.OK(t, folder.With(t.Context(), func(db *store.Store) error {
		return db.Write(func() error {
			s.await("/v1/gates/argo", "verdict", "go") // nothing is waiting yet
			s.send(deniedCalls())
			if got := s.get("/v1/gates/argo", "[verdict,reason]"); !strings.Contains(got, `["inconclusive"`) ||
				!strings.Contains(got, "waiting to be judged") {
				t.Error(got)
			}
			return nil
		})
	}))
	s.await("/v1/verdict", "[verdict,calls]", `["no-go",900]`)
}

func TestAGateWaitsForTheRollbackThresholdsToSeeTheSameCalls(t *testing.T) {
	t.Parallel()
	// The verdict's own thresholds do not mind errors.
	lenient := testkit.File(t, "gate.yaml", "checks: [{metric: denial_rate, max: 50%}]")
	s, policy := serveAtGo(t, "--thresholds", lenient, "--nats-listen", freeAddress(t))
	s.enforce(policy)
	s.send(sessionsOf("read", 400, 800))
	s.await("/v1/gates/argo", "[verdict,calls]", `["go",800]`)

	s.send(strings.ReplaceAll(sessionsOf("read", 800, 1200), `"ok"`, `"protocol_error"`))
	if s.get("/v1/gates/argo", "verdict") == "go" {
		t.Error("the go leaves out calls that roll the policy back")
	}
	s.await("/v1/gates/argo", "verdict", "no-go")
}
