package proxy

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/woulddeny/woulddeny/internal/loopback"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func event(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

func TestResumedStreamAndCredentials(t *testing.T) {
	r := record(t, Options{})
	url := r.front(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer secret-token" {
			http.Error(w, "who?", http.StatusUnauthorized)
		} else if request.Header.Get("Last-Event-ID") == "" {
			event(w, "id: 1\ndata:\n\n")
		} else {
			event(w, "data: "+resultLine(1, "resumed", "")+"\n")
		}
	}))
	if code, _ := send(t, "POST", url, callLine(1, "t", "")); code != http.StatusUnauthorized {
		t.Errorf("status %d", code)
	}
	headers := []string{"Authorization", "Bearer secret-token", sessionHeader, "secret-session"}
	send(t, "POST", url, callLine(1, "t", ""), headers...)
	send(t, "GET", url, "", append(headers, "Last-Event-ID", "1")...)
	text := r.expect("result,session",
		`["HTTP 401 without an answer to the call"]`, `["resumed","`+mcpwire.Hash("secret-session")+`"]`)
	if strings.Contains(text, "secret") {
		t.Errorf("a credential was recorded:\n%s", text)
	}
}

func TestStreamsAtOnceAndCancels(t *testing.T) {
	r, cancelled := record(t, Options{}), make(chan struct{})
	url := r.front(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		event(w, ": working\n")
		<-request.Context().Done()
		close(cancelled)
	}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, "POST", url, strings.NewReader(callLine(1, "t", "")))
	response, err := http.DefaultClient.Do(request)
	testkit.OK(t, err)
	defer response.Body.Close()
	_, err = bufio.NewReader(response.Body).ReadString('\n')
	testkit.OK(t, err)
	cancel()
	<-cancelled
	r.expect("status", `["cancelled"]`)
}

func TestLoopbackOnly(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "127.0.0.1": true, "::1": true, "": false, "0.0.0.0": false, "localhost.example": false,
	} {
		if loopback.Is(host) != want {
			t.Errorf("loopback.Is(%q) is not %v", host, want)
		}
	}
	r := record(t, Options{})
	code, _ := send(t, "POST", r.front(http.NotFoundHandler()), callLine(1, "t", ""), "Host", "site.example")
	if code != http.StatusForbidden {
		t.Errorf("status %d", code)
	}
	r.expect("tool")
}

func TestEventsInAnyPieces(t *testing.T) {
	for _, end := range []string{"\n", "\r", "\r\n"} {
		stream := strings.ReplaceAll(": a\ndata: [1,\n: b\ndata: 2]\n\nevent: m\ndata:3\n\n", "\n", end)
		for _, src := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			var out strings.Builder
			var seen []string
			testkit.OK(t, relay(&out, src, byEvent(), watcher{see: func(m message) (string, bool) {
				if data := eventData(m).text; data != "" {
					seen = append(seen, data)
				}
				return "", false
			}}))
			if out.String() != stream || strings.Join(seen, "|") != "[1,\n2]|3" {
				t.Errorf("%q: saw %q", end, seen)
			}
		}
	}
}
