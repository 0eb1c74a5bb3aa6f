package main

import (
	"os"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestAnOpenReviewLosesItsGoWhenTheRunGoesStale(t *testing.T) {
	t.Parallel()
	s, policy := serveAtGo(t)
	run := s.get("/v1/verdict", "run")
	showsGo := func() bool {
		_, page := s.request("GET", "/review/?view=review&run="+run, "", "X-Requested-With", "poll")
		if !strings.Contains(page, `class="word"`) {
			t.Fatalf("no verdict in %s", page)
		}
		return strings.Contains(page, `class="word">GO<`)
	}
	if !showsGo() {
		t.Fatal("there is no GO at first")
	}
	testkit.OK(t, os.WriteFile(policy, []byte("rules: [{type: tool_blocklist, blocked: [read]}]"), 0o600))
	s.await("/v1/runs/"+run, "stale", "true")
	if showsGo() {
		t.Error("the stale run is still a GO")
	}
}
