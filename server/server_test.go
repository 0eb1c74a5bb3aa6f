package server

import (
	"bytes"
	"compress/gzip"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func recordingOnly() Options {
	options := Options{Log: slog.New(slog.DiscardHandler)}
	options.Live.Window = time.Hour
	options.Live.MaxBacklog = 1 << 20
	return options
}

// start runs a server for the length of the test, and gives its URL. Requests wait until it is ready.
func start(t *testing.T, options Options) string {
	folder, err := evaluate.Open(t.Context(), t.TempDir(), "test")
	testkit.OK(t, err)
	listener, err := options.Listen("127.0.0.1:0")
	testkit.OK(t, err)
	ended := make(chan error)
	go func() {
		err := Run(t.Context(), folder, listener, options)
		_ = listener.Close()
		ended <- err
	}()
	t.Cleanup(func() {
		testkit.OK(t, <-ended)
		testkit.OK(t, folder.Close())
	})
	return "http://" + listener.Addr().String()
}

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := io.WriteString(writer, text)
	testkit.OK(t, err)
	testkit.OK(t, writer.Close())
	return out.String()
}

func TestEachRequestGetsTheStatusThatFitsIt(t *testing.T) {
	url := start(t, recordingOnly())
	for _, c := range []struct {
		route, body, encoding string
		status                int
		want                  string
	}{
		{"GET /healthz", "", "", 200, `"ok"`},
		{"POST /v1/calls", `{"tool":"a"}`, "", 200, `{"accepted":1,"rejected":0,"rejects":[]}`},
		{"POST /v1/calls", `{"tool":"b"}` + "\n" + `{"id":"no tool"}`, "", 200, `"accepted":1,"rejected":1`},
		{"POST /v1/calls", gzipped(t, `{"tool":"c"}`), "gzip", 200, `"accepted":1`},
		{"POST /v1/calls", `{"tool":"not zipped"}`, "gzip", 400, "gzip"},
		{"POST /v1/calls", gzipped(t, strings.Repeat(" ", maxBody+1)), "gzip", 413, "too large"},
		{"POST /v1/outcomes", `{"session":"s","handoff":true}`, "", 200, `"accepted":1`},
		{"POST /v1/outcomes", `{"session":"s","handoff":true} {"session":"s"}`, "", 400, "outcome 2"},
		{"GET /metrics", "", "", 200, "woulddeny_calls_accepted_total 3"},
		{"GET /v1/verdict", "", "", 200, "There is no verdict yet."},
		{"GET /v1/runs", "", "", 200, "[]"},
		{"GET /v1/runs/missing", "", "", 404, "no such run"},
		{"GET /v1/report", "", "", 404, "no such run"},
		{"GET /v1/report?format=pdf", "", "", 400, "pdf"},
		{"GET /v1/held", "", "", 200, "[]"},
		{"POST /v1/held/gone/approve", "", "", 409, "no call gone is waiting"},
		{"GET /v1/gates/argo", "", "", 200, `"inconclusive"`},
		{"POST /v1/gates/flagger/confirm-promotion", "", "", 403, `"inconclusive"`},
		{"POST /v1/gates/flagger/rollback", "", "", 403, `"inconclusive"`},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(c.body))
		testkit.OK(t, err)
		request.Header.Set("Content-Encoding", c.encoding)
		response, err := http.DefaultClient.Do(request)
		testkit.OK(t, err)
		body, err := io.ReadAll(response.Body)
		testkit.OK(t, err)
		testkit.OK(t, response.Body.Close())
		if response.StatusCode != c.status || !strings.Contains(string(body), c.want) {
			t.Errorf("%s: got %d %.200s, want %d with %s", c.route, response.StatusCode, body, c.status, c.want)
		}
	}
}

func TestMistakenOptionsAreRefusedBeforeListening(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"--window":      func(o *Options) { o.Live.Window = time.Millisecond },
		"--max-backlog": func(o *Options) { o.Live.MaxBacklog = 0 },
	} {
		options := recordingOnly()
		change(&options)
		if _, err := options.Listen("127.0.0.1:0"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %s, got %v", want, err)
		}
	}
}
