package webguard

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

var answerOK = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { JSON(w, http.StatusOK, "ok") })

// status hands the handler a request, without any network.
func status(handler http.Handler, host, header, value string) int {
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.Host = host
	request.Header.Set(header, value)
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response.Code
}

func TestEachTokenOpensOnlyItsRoutes(t *testing.T) {
	g := Guard{Token: "all", IngestToken: "ingest", GateToken: "gate"}
	type statuses struct{ reader, sender, gate int }
	for authorization, want := range map[string]statuses{
		"Bearer all":     {200, 200, 200},
		"Basic OmFsbA==": {200, 200, 200}, // "all" as the password
		"Bearer ingest":  {403, 200, 403},
		"Bearer gate":    {403, 403, 200},
		"Bearer wrong":   {401, 401, 401},
		"":               {401, 401, 401},
	} {
		ask := func(handler http.Handler) int { return status(handler, "example.test", "Authorization", authorization) }
		got := statuses{ask(g.Reader(answerOK)), ask(g.Sender(answerOK)), ask(g.Gate(answerOK))}
		if got != want {
			t.Errorf("%q: got %+v, want %+v", authorization, got, want)
		}
	}
}

func TestWithoutATokenOnlyLocalPagesAreServed(t *testing.T) {
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"127.0.0.1:80", "", 200},
		{"[::1]:80", "", 200},
		{"LocalHost:80", "http://LocalHost:80", 200},
		{"localhost.example.test", "", 403},
		{"localhost:80", "http://localhost:81", 403},
		{"localhost:80", "null", 403},
	} {
		if got := status(Guard{}.Reader(answerOK), c.host, "Origin", c.origin); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestListenRefusesUnsafeSettings(t *testing.T) {
	// The addresses lack a port, so nothing would be opened even if a check were missing.
	for _, c := range []struct {
		guard         Guard
		address, want string
	}{
		{Guard{}, "0.0.0.0", "not a loopback address"},
		{Guard{IngestToken: "a"}, "127.0.0.1", "--ingest-token needs"},
		{Guard{Token: "a", IngestToken: "a"}, "127.0.0.1", "--ingest-token needs"},
		{Guard{Token: "a", GateToken: "a"}, "127.0.0.1", "--gate-token needs"},
	} {
		if _, err := c.guard.Listen(c.address); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestServeAnswersUntilItsContextEnds(t *testing.T) {
	listener, err := Guard{}.Listen("127.0.0.1:0")
	testkit.OK(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- Serve(ctx, listener, answerOK) }()

	response, err := http.Get("http://" + listener.Addr().String())
	testkit.OK(t, err)
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Error(response.Status)
	}
	cancel()
	testkit.OK(t, <-ended)
}
