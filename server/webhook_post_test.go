package server

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestAWebhooksURLStaysOutOfItsErrors(t *testing.T) {
	webhook := httptest.NewServer(http.NotFoundHandler())
	defer webhook.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, ctx := range map[string]context.Context{"404": t.Context(), "cannot be reached": cancelled} {
		err := new(poster).post(ctx, webhook.URL+"/secret", "text")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want an error with %q and no URL, got %v", want, err)
		}
	}
}

func TestARedirectDeliversOnlyIfItRepeatsThePost(t *testing.T) {
	for status, delivers := range map[int]bool{301: false, 302: false, 303: false, 307: true, 308: true} {
		var heard atomic.Bool
		mux := http.NewServeMux()
		mux.Handle("/secret", http.RedirectHandler("/moved", status))
		mux.HandleFunc("/moved", func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			heard.Store(string(body) == `"text"` && r.Referer() == "")
		})
		webhook := httptest.NewServer(mux)
		err := new(poster).post(t.Context(), webhook.URL+"/secret", "text")
		webhook.Close()
		if heard.Load() != delivers || (err == nil) != delivers {
			t.Errorf("%d: heard %v, error %v", status, heard.Load(), err)
		}
	}
}

func TestAWebhookIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	var posts atomic.Int32
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if posts.Add(1) == 1 {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer webhook.Close()
	var p poster
	for range 3 {
		if err := p.post(t.Context(), webhook.URL, "text"); err == nil || posts.Load() != 1 {
			t.Fatalf("%d posts, error %v", posts.Load(), err)
		}
	}
	p.notBefore = p.notBefore.Add(-600 * time.Second)
	testkit.OK(t, p.post(t.Context(), webhook.URL, "text"))
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"30":                            30 * time.Second,
		"Fri, 02 Jan 2026 03:06:05 GMT": 2 * time.Minute,
		"Thu, 01 Jan 2026 00:00:00 GMT": 0,
		"99999999999999":                longestRetryAfter,
		"-1":                            0,
		"":                              0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q: got %v, want %v", header, got, want)
		}
	}
}
