package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/data/synthetic"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

const callsPerRequest = 1000

// privateMiB leaves out mapped files, which the kernel can drop. It needs Linux, as does cpuSeconds.
func privateMiB(d *daemon) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.cmd.Process.Pid))
	kib := 0.0
	if m := regexp.MustCompile(`RssAnon:\s+(\d+)`).FindSubmatch(status); m != nil {
		kib, _ = strconv.ParseFloat(string(m[1]), 64)
	}
	return kib / 1024
}

// cpuSeconds adds up the processes' time so far, in user and kernel mode.
func cpuSeconds(b *testing.B, processes ...*daemon) (seconds float64) {
	const userField, kernelField, ticksPerSecond = 11, 12, 100 // the fields count from after the name
	for _, d := range processes {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", d.cmd.Process.Pid))
		if err != nil {
			b.Skip("this benchmark reads Linux's /proc: ", err)
		}
		_, afterName, _ := strings.Cut(string(stat), ") ")
		fields := strings.Fields(afterName)
		seconds += float64(number(b, fields[userField])+number(b, fields[kernelField])) / ticksPerSecond
	}
	return seconds
}

func number(b *testing.B, text string) int {
	n, err := strconv.Atoi(text)
	testkit.OK(b, err)
	return n
}

// syntheticRequest is a request in which <n> stands for its number, which makes its ids and sessions fresh.
// The ids are long, as those of model providers are, so serve must look for each in other sessions too.
func syntheticRequest() string {
	var template strings.Builder
	for _, call := range synthetic.Calls(1, 400)[:callsPerRequest] {
		call.Session, call.ID = "<n>"+call.Session, "toolu_<n>"+call.ID+"Qx"
		line, _ := call.MarshalJSON()
		template.Write(append(line, '\n'))
	}
	return template.String()
}

// fillingRequest has as many keys as a syntheticRequest, and no payload.
func fillingRequest() string {
	const line = `{"id":"toolu_<n>f%dQx","session":"<n>f%d","time":"2026-01-01T00:00:00Z","tool":"t",` +
		`"arguments":{},"result":1,"status":"ok"}` + "\n"
	var template strings.Builder
	for i := range callsPerRequest {
		fmt.Fprintf(&template, line, i, i/5)
	}
	return template.String()
}

// load sends the requests numbered from first on, one each pause, from sixteen senders.
// It returns when each was acknowledged, in order.
func load(s *served, template string, first, requests int, pause time.Duration) []time.Time {
	acknowledged := make([]time.Time, requests)
	work := make(chan int)
	var senders sync.WaitGroup
	for range 16 {
		senders.Go(func() {
			for n := range work {
				s.send(strings.ReplaceAll(template, "<n>", strconv.Itoa(first+n)))
				acknowledged[n] = time.Now()
			}
		})
	}
	for n, start := 0, time.Now(); n < requests; n++ {
		time.Sleep(time.Until(start.Add(time.Duration(n) * pause)))
		work <- n
	}
	close(work)
	senders.Wait()
	slices.SortFunc(acknowledged, time.Time.Compare)
	return acknowledged
}

// fill sends requests as fast as they are judged.
func fill(s *served, requests int) {
	const step = 250
	for sent := 0; sent < requests; sent += step {
		count := min(step, requests-sent)
		load(s, fillingRequest(), sent, count, 0)
		s.await("/v1/verdict", "calls", fmt.Sprint((sent+count)*callsPerRequest))
	}
}

// watchVerdict returns when the verdict first counted each further request, and serve's peak memory meanwhile.
// It stops early if the verdict stands still.
func watchVerdict(s *served, before, requests int) (shown []time.Time, peakMiB float64) {
	for moved := time.Now(); len(shown) < requests && time.Since(moved) < 90*time.Second; {
		_, body := s.request("GET", "/v1/verdict", "")
		for counted := int(gjson.Get(body, "calls").Int())/callsPerRequest - before; len(shown) < counted; {
			moved = time.Now()
			shown = append(shown, moved)
		}
		peakMiB = max(peakMiB, privateMiB(s.daemon))
		time.Sleep(100 * time.Millisecond)
	}
	return shown, peakMiB
}

// BenchmarkServe fills the window, and then offers 20,000 calls a second. BENCH_WINDOWS lists the numbers of calls
// to fill it with, BENCH_SECONDS says for how long, and BENCH_RATE names another rate.
func BenchmarkServe(b *testing.B) {
	for window := range strings.SplitSeq(cmp.Or(os.Getenv("BENCH_WINDOWS"), "50000,10000000"), ",") {
		for workers := range 2 {
			b.Run(fmt.Sprintf("window=%s/workers=%d", window, workers), func(b *testing.B) {
				benchmarkServe(b, number(b, window)/callsPerRequest, workers)
			})
		}
	}
}

// benchmarkServe leaves the deciding to the workers, if there are any.
func benchmarkServe(b *testing.B, filled, workerCount int) {
	perSecond := number(b, cmp.Or(os.Getenv("BENCH_RATE"), "20000")) / callsPerRequest
	requests := perSecond * number(b, cmp.Or(os.Getenv("BENCH_SECONDS"), "30"))
	bus := freeAddress(b)
	s := startServe(b, "--candidate", testkit.Shared(b, "bench", "policy.yaml"), "--max-size", "0",
		"--nats-listen", bus, fmt.Sprint("--replay=", workerCount == 0))
	var workers []*daemon
	for range workerCount {
		workers = append(workers, startDaemon(b, "woulddeny", "worker", "--nats", bus))
	}
	fill(s, filled)

	template := syntheticRequest()
	serveBefore, workersBefore, start := cpuSeconds(b, s.daemon), cpuSeconds(b, workers...), time.Now()
	var acknowledged []time.Time
	var sending sync.WaitGroup
	sending.Go(func() { acknowledged = load(s, template, filled, requests, time.Second/time.Duration(perSecond)) })
	shown, peakMiB := watchVerdict(s, filled, requests)
	sending.Wait()
	if len(shown) != requests {
		b.Fatalf("the verdict counts %d of %d requests", len(shown), requests)
	}

	lags := make([]float64, requests)
	for n := range lags {
		lags[n] = shown[n].Sub(acknowledged[n]).Seconds()
	}
	calls := float64(requests * callsPerRequest)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(calls/acknowledged[requests-1].Sub(start).Seconds(), "calls/s")
	b.ReportMetric(median(lags), "median-lag-s")
	b.ReportMetric(slices.Max(lags), "longest-lag-s")
	b.ReportMetric(peakMiB, "peak-MiB")
	b.ReportMetric((cpuSeconds(b, s.daemon)-serveBefore)*1e6/calls, "serve-µs/call")
	b.ReportMetric((cpuSeconds(b, workers...)-workersBefore)*1e6/calls, "worker-µs/call")
}

// BenchmarkWorkers times the deciding of a backlog by one worker and by two, each on one core.
func BenchmarkWorkers(b *testing.B) {
	for workers := 1; workers <= 2; workers++ {
		b.Run(strconv.Itoa(workers), func(b *testing.B) {
			const requests = 300
			bus := freeAddress(b)
			policy := testkit.Shared(b, "bench", "policy.yaml")
			s := startServe(b, "--candidate", policy, "--replay=false", "--nats-listen", bus)
			load(s, syntheticRequest(), 0, requests, 0)
			awaitRows := func(table string, want int) {
				eventually(b, "every row is in "+table, func() bool {
					out, _ := cli(b, "query", "SELECT count(*) FROM "+table, "--format", "csv", "--data", s.data)
					return strings.Fields(out)[1] == strconv.Itoa(want)
				})
			}
			awaitRows("selections", requests*callsPerRequest)
			start := time.Now()
			for range workers {
				startDaemon(b, "env", "GOMAXPROCS=1", "woulddeny", "worker", "--nats", bus)
			}
			awaitRows("decision_rows", 2*requests*callsPerRequest)
			b.ReportMetric(requests*callsPerRequest/time.Since(start).Seconds(), "calls/s")
		})
	}
}
