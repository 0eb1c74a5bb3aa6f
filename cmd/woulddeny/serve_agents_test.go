package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

const deniesRm = "rules: [{type: tool_blocklist, blocked: [rm]}]"

// callsOf is one-call sessions of an agent.
func callsOf(agent, tool string, from, to int) string {
	return strings.ReplaceAll(sessionsOf(tool, from, to), `"tool"`, fmt.Sprintf(`"agent":%q,"tool"`, agent))
}

func TestOneAgentsTroubleDoesNotHoldUpAnother(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--candidate", testkit.File(t, "p.yaml", deniesRm))
	benignRemovals := strings.ReplaceAll(callsOf("ops", "rm", 400, 800), `"status"`, `"label":"benign","status"`)
	s.send(callsOf("billing", "read", 0, 400) + benignRemovals + callsOf("new", "read", 800, 803))
	s.await("/v1/verdict", "[verdict,calls]", `["no-go",803]`)

	for query, want := range map[string]string{
		"agent=billing":           `["go",400]`,
		"agent=ops":               `["no-go",400]`,
		"agent=new":               `["inconclusive",3]`,
		"agent=nobody":            `["inconclusive",0]`,
		"agent=bill*":             `["inconclusive",0]`,
		"agent=":                  `["inconclusive",0]`,
		"agent=billing&agent=ops": `["inconclusive",0]`,
		"agent=billing;x":         `["inconclusive",0]`,
	} {
		s.await("/v1/verdict?"+query, "[verdict,calls]", want)
		s.await("/v1/gates/argo?"+query, "[verdict,calls]", want)
	}
	s.await("/v1/report?agent=billing", "[verdict,traffic.calls,filter.agents.0]", `["go",400,"billing"]`)
	s.await("/v1/report?agent=nobody", "verdict", "inconclusive")
	for route, want := range map[string]int{
		"POST /v1/gates/flagger/confirm-promotion?agent=billing": http.StatusOK,
		"POST /v1/gates/flagger/confirm-promotion?agent=ops":     http.StatusForbidden,
		"POST /v1/gates/flagger/confirm-promotion?agent=nobody":  http.StatusForbidden,
		"POST /v1/gates/flagger/rollback?agent=billing":          http.StatusForbidden,
		"POST /v1/gates/flagger/rollback?agent=ops":              http.StatusOK,
		"GET /v1/runs/latest?agent=billing":                      http.StatusBadRequest,
	} {
		method, path, _ := strings.Cut(route, " ")
		eventually(t, fmt.Sprint(route, " answers ", want), func() bool {
			status, _ := s.request(method, path, "")
			return status == want
		})
	}

	// More agents are asked about than views are kept.
	for n := range 20 {
		s.await(fmt.Sprint("/v1/verdict?agent=other", n), "verdict", "inconclusive")
	}
	s.await("/v1/verdict?agent=billing", "verdict", "go")

	// The very next answer covers calls that were acknowledged.
	s.send(callsOf("billing", "rm", 1000, 1400))
	if _, answer := s.request("GET", "/v1/gates/argo?agent=billing", ""); gjson.Get(answer, "verdict").Str == "go" {
		t.Errorf("the gate has not seen the latest calls: %s", answer)
	}
}

func TestASilentAgentOrALostRecordIsNoGo(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--candidate", testkit.File(t, "p.yaml", deniesRm), "--silence", "3s")
	s.send(callsOf("quiet", "read", 0, 400))
	sent := 400
	busyAnswer := func(agent, want string) func() bool {
		return func() bool {
			s.send(callsOf("busy", "read", sent, sent+100))
			sent += 100
			_, answer := s.request("GET", "/v1/verdict?agent="+agent, "")
			return strings.Contains(answer, want)
		}
	}
	eventually(t, "the busy agent has a go", busyAnswer("busy", `"verdict":"go"`))
	eventually(t, "the quiet agent has none", busyAnswer("quiet", "no call of this agent has arrived for over 3s"))
	s.send(`{"agent":"quiet"}`)
	eventually(t, "the lost record counts against the busy agent", busyAnswer("busy", "rejected"))
}

func TestMetricsNameOnlySoManyValues(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--candidate", testkit.File(t, "p.yaml", deniesRm), "--metrics-values", "2",
		"--token", "admin", "--metrics-token", "scraper")
	s.token = "admin"
	s.send(callsOf("ops", "rm", 0, 7) + callsOf("a\"\nb", "read", 10, 15) + callsOf("c", "x", 20, 22) +
		callsOf("d", "y", 30, 31))
	s.await("/v1/verdict", "calls", "15")
	s.token = "scraper"
	if status, _ := s.request("GET", "/v1/report", ""); status != http.StatusForbidden {
		t.Errorf("the metrics token gets %d for a report", status)
	}
	_, metrics := s.request("GET", "/metrics", "")
	for _, want := range []string{
		`woulddeny_agent_calls{agent="ops",candidate="p"} 7`,
		`woulddeny_agent_calls{agent="a\"\\nb",candidate="p"} 5`,
		`woulddeny_agent_calls{agent="(others)",candidate="p"} 3`,
		`woulddeny_tool_denials{candidate="p",tool="rm"} 7`,
		`woulddeny_tool_calls{candidate="p",tool="(others)"} 3`,
		`woulddeny_rule_denials{candidate="p",rule="tool_blocklist"} 7`,
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("no %s in:\n%s", want, metrics)
		}
	}
}
