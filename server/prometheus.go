package server

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/thresholds"
)

func (s *server) prometheus() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		unchecked(s.collect),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// unchecked is a collector whose series come and go with the runs.
type unchecked func(out scrape)

func (unchecked) Describe(chan<- *prometheus.Desc)       {}
func (u unchecked) Collect(out chan<- prometheus.Metric) { u(out) }

// scrape takes the series of one request.
type scrape chan<- prometheus.Metric

func (out scrape) counter(name, help string, value int64) {
	description := prometheus.NewDesc("woulddeny_"+name, help, nil, nil)
	out <- prometheus.MustNewConstMetric(description, prometheus.CounterValue, float64(value))
}

func (out scrape) gauge(name, help string, value float64, labels prometheus.Labels) {
	description := prometheus.NewDesc("woulddeny_"+name, help, nil, labels)
	out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value)
}

func (s *server) collect(out scrape) {
	out.counter("calls_accepted_total", "Calls that were acknowledged.", s.live.Counts.Accepted.Load())
	out.counter("records_rejected_total", "Records that were not valid.", s.live.Counts.Rejected.Load())
	out.counter("calls_dropped_total", "Calls that senders say they lost.", s.live.Counts.Dropped.Load())
	refused := s.live.Counts.Refused.Load() + s.noRoom.Load()
	out.counter("requests_refused_total", "Requests that were told to try again.", refused)
	out.gauge("troubles", "Stages that are failing.", float64(len(s.live.Troubles())), nil)
	result := s.current(context.Background())
	if result == nil {
		return
	}
	out.gauge("judged_timestamp_seconds", "When the verdict was last worked out.", float64(result.Judged.Unix()), nil)
	out.gauge("judged_calls", "Calls behind the verdict.", float64(result.Traffic.Calls), nil)
	for _, candidate := range result.Candidates {
		collectCandidate(out, candidate)
		collectBreakdowns(out, candidate, s.MetricsValues)
	}
}

func collectCandidate(out scrape, c report.Candidate) {
	for _, verdict := range []thresholds.Verdict{thresholds.Go, thresholds.NoGo, thresholds.Inconclusive} {
		value := 0.0
		if c.Verdict == verdict {
			value = 1
		}
		labels := prometheus.Labels{"candidate": c.Name, "verdict": string(verdict)}
		out.gauge("verdict", "1 for a candidate's current verdict.", value, labels)
	}
	for name, metric := range c.Metrics {
		for bound, value := range map[string]float64{"value": metric.Value, "low": metric.Low, "high": metric.High} {
			labels := prometheus.Labels{"candidate": c.Name, "metric": name, "bound": bound}
			out.gauge("metric", "A metric over the window, and its bounds.", value, labels)
		}
	}
}
