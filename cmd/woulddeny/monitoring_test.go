//go:build interop

package main

import (
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

const prometheusSettings = `
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs:
  - {job_name: woulddeny, authorization: {credentials: scraper}, static_configs: [{targets: [%q]}]}
`

func TestInteropTheDashboardAndTheAlertsFitWhatPrometheusScrapes(t *testing.T) {
	folder := filepath.Join(testkit.Root(), "integrations", "monitoring")
	s := startServe(t, "--candidate", testkit.File(t, "p.yaml", deniesRm), "--token", "a", "--metrics-token", "scraper")
	s.token = "a"
	settings := fmt.Sprintf(prometheusSettings, filepath.Join(folder, "alerts.yaml"), s.address)
	prometheus := &served{address: freeAddress(t)}
	prometheus.daemon = startDaemon(t, "prometheus", "--web.listen-address", prometheus.address,
		"--config.file", testkit.File(t, "prometheus.yaml", settings), "--storage.tsdb.path", t.TempDir())
	awaitData := func(expression string) {
		prometheus.await("/api/v1/query?query="+url.QueryEscape(expression), "data.result.0.value.#", "2")
	}
	awaitAlerts := func(want ...string) {
		eventually(t, fmt.Sprint("the alerts are ", want), func() bool {
			_, body := prometheus.request("GET", "/api/v1/alerts", "")
			var names []string
			for _, name := range gjson.Get(body, "data.alerts.#.labels.alertname").Array() {
				names = append(names, strings.TrimPrefix(name.Str, "Woulddeny"))
			}
			slices.Sort(names)
			return slices.Equal(names, want)
		})
	}

	awaitData("woulddeny_troubles")
	awaitAlerts("NoTraffic")
	benignRemovals := strings.ReplaceAll(callsOf("ops", "rm", 0, 400), `"status"`, `"label":"benign","status"`)
	s.send(benignRemovals + callsOf("billing", "read", 400, 800) + `{"dropped":1}`)
	awaitAlerts("AgentOftenDenied", "LosingCalls", "NoGo")

	variables := strings.NewReplacer("$candidate", ".*", "$__rate_interval", "1m")
	queries := gjson.Get(contentOf(t, folder, "dashboard.json"), "panels.#.targets.#.expr|@flatten").Array()
	if len(queries) == 0 {
		t.Error("the dashboard has no query")
	}
	for _, query := range queries {
		awaitData(variables.Replace(query.Str))
	}
	for _, name := range regexp.MustCompile(`woulddeny_\w+`).FindAllString(contentOf(t, folder, "alerts.yaml"), -1) {
		awaitData(name)
	}
	s.kill()
	awaitData(`ALERTS{alertname="WoulddenyDown"}`)
}
