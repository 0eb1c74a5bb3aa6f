package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// daemon is a real process, whose log is shown if the test fails.
type daemon struct {
	t       testing.TB
	command []string
	cmd     *exec.Cmd
	log     *os.File
}

func startDaemon(t testing.TB, command ...string) *daemon {
	log, err := os.CreateTemp(t.TempDir(), "log")
	testkit.OK(t, err)
	d := &daemon{t: t, command: command, log: log}
	d.start()
	t.Cleanup(func() {
		if d.kill(); t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("%s:\n%s", command[:2], text[max(0, len(text)-1500):])
		}
	})
	return d
}

func (d *daemon) start() {
	d.cmd = exec.Command(d.command[0], d.command[1:]...)
	d.cmd.Stderr = d.log
	testkit.OK(d.t, d.cmd.Start())
}

func (d *daemon) kill() {
	_ = d.cmd.Process.Kill()
	_ = d.cmd.Wait()
}

type served struct {
	*daemon
	address, data, token string
}

func startServe(t testing.TB, args ...string) *served {
	s := &served{address: freeAddress(t), data: t.TempDir()}
	s.daemon = startDaemon(t, append([]string{"woulddeny", "serve", "--listen", s.address, "--data", s.data}, args...)...)
	eventually(t, "serve is healthy", func() bool { status, _ := s.request("GET", "/healthz", ""); return status == http.StatusOK })
	return s
}

// request takes headers as name and value. The status is 0 if there was no answer.
func (s *served) request(method, path, body string, headers ...string) (int, string) {
	r, err := http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body))
	testkit.OK(s.t, err)
	r.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// send retries as a real sender does.
func (s *served) send(lines string) {
	eventually(s.t, "serve takes calls", func() bool { status, _ := s.request("POST", "/v1/calls", lines); return status == http.StatusOK })
}

func (s *served) await(route, path, want string) {
	s.t.Helper()
	var last string
	defer func() {
		if s.t.Failed() {
			s.t.Logf("last answer: %.600s", last)
		}
	}()
	eventually(s.t, path+" is "+want, func() bool { _, last = s.request("GET", route, ""); return gjson.Get(last, path).String() == want })
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func sessionsOf(tool string, from, to int) string {
	var lines bytes.Buffer
	for n := from; n < to; n++ {
		fmt.Fprintf(&lines, `{"id":"c%d","session":"s%d","tool":%q,"arguments":{},"status":"ok"}`+"\n", n, n, tool)
	}
	return lines.String()
}

func toolSpan(n int) string {
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016x","name":"execute_tool read"}]}]}]}`, n, n)
}

func TestServeKeepsAVerdictCurrent(t *testing.T) {
	t.Parallel()
	policy, bus := testkit.File(t, "p.yaml", "rules: [{type: tool_blocklist, blocked: [rm]}]"), freeAddress(t)
	s := startServe(t, "--candidate", policy, "--nats-listen", bus, "--token", "admin", "--ingest-token", "sender")
	s.token = "sender"
	s.send(sessionsOf("read", 0, 400))
	s.send(sessionsOf("read", 0, 400)) // a retry
	if status, body := s.request("POST", "/v1/traces", toolSpan(1), "Content-Type", "application/json"); status != http.StatusOK {
		t.Fatal(status, body)
	}
	conn, err := grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	testkit.OK(t, err)
	defer conn.Close()
	traces := ptraceotlp.NewExportRequest()
	testkit.OK(t, traces.UnmarshalJSON([]byte(toolSpan(2))))
	_, err = ptraceotlp.NewGRPCClient(conn).Export(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer sender"), traces)
	testkit.OK(t, err)
	client, err := nats.Connect(bus)
	testkit.OK(t, err)
	defer client.Close()
	testkit.OK(t, client.Publish("woulddeny.ingest", []byte(`{"tool":"read"}`)))
	s.send(`{"id":"big","session":"big","tool":"read","result":"` + strings.Repeat("x", 3<<20) + `"}`)

	for _, c := range []struct {
		want    int
		headers []string
	}{{403, nil}, {401, []string{"Authorization", ""}}, {403, []string{"Authorization", "Bearer admin", "Origin", "http://other.example"}}} {
		if status, _ := s.request("GET", "/v1/report", "", c.headers...); status != c.want {
			t.Errorf("%v: status %d", c.headers, status)
		}
	}
	s.token = "admin"
	s.await("/v1/verdict", "[verdict,calls]", `["go",404]`)
	if _, text := s.request("GET", "/metrics", ""); !strings.Contains(text, `woulddeny_verdict{candidate="p",verdict="go"} 1`) {
		t.Error("the verdict is not in /metrics")
	}

	// Other commands work meanwhile.
	first, _ := cli(t, "runs", "--data", s.data, "--format", "json")
	if out, _ := cli(t, "check", "--candidate", policy, "--data", s.data, "--format", "json"); gjson.Get(out, "traffic.calls").Int() != 404 {
		t.Errorf("check sees %s", gjson.Get(out, "traffic"))
	}

	testkit.OK(t, os.WriteFile(policy, []byte("rules: [{type: tool_blocklist, blocked: [read]}]"), 0o600))
	s.await("/v1/verdict", "[verdict,calls]", `["no-go",404]`)
	s.await("/v1/runs/"+gjson.Get(first, "0.run").Str, "[verdict,stale]", `["inconclusive",true]`)
}

func TestAFullStreamRefusesAndLosesNothing(t *testing.T) {
	t.Parallel()
	bus := freeAddress(t)
	s := startServe(t, "--candidate", sample("current.yaml"), "--replay=false", "--max-backlog", "1", "--nats-listen", bus)
	if status, _ := s.request("GET", "/v1/verdict", "", "Host", "other.example"); status != http.StatusForbidden {
		t.Errorf("a foreign Host got %d", status)
	}
	acknowledged := 0
	for ; ; acknowledged++ {
		status, body := s.request("POST", "/v1/calls", fmt.Sprintf(`{"id":"%d","tool":"t","result":"%s"}`, acknowledged, strings.Repeat("x", 100_000)))
		if status == http.StatusServiceUnavailable && strings.Contains(body, "full") {
			break
		} else if status != http.StatusOK || acknowledged > 20 {
			t.Fatal(acknowledged, status, body)
		}
	}
	s.kill()
	s.start()
	startDaemon(t, "woulddeny", "worker", "--nats", bus)
	s.await("/v1/verdict", "calls", fmt.Sprint(acknowledged))
	s.send(`{"id":"after","tool":"t","result":"` + strings.Repeat("x", 100_000) + `"}`)
}
