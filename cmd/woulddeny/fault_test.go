package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/data/synthetic"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// natsNode runs a NATS server from a configuration file, as a process of its own.
func natsNode() {
	options, err := server.ProcessConfigFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	node, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	node.ConfigureLogger()
	node.Start()
	node.WaitForShutdown()
}

func startCluster(t testing.TB) (nodes []*daemon, urls string) {
	var clients, routes []string
	for range 3 {
		clients = append(clients, freeAddress(t))
		routes = append(routes, freeAddress(t))
	}
	const layout = `server_name: n%d
listen: %q
jetstream { store_dir: %q }
cluster { name: c, listen: %q, routes: ["nats://%s"] }`
	for i := range 3 {
		config := fmt.Sprintf(layout, i, clients[i], t.TempDir(), routes[i], strings.Join(routes, `", "nats://`))
		nodes = append(nodes, startDaemon(t, "nats-node", testkit.File(t, "nats.conf", config)))
	}
	return nodes, strings.Join(clients, ",")
}

// decisionsIn lists decisions without what may differ between two runs.
func decisionsIn(t *testing.T, data, mode string) (rows []string) {
	out, _ := cli(t, "decisions", "--data", data, "--mode", mode)
	for line := range strings.Lines(out) {
		rows = append(rows, gjson.Get(line, "[id,action,reason_codes,cumulative_cost,outcome]").Raw)
	}
	slices.Sort(rows)
	return rows
}

func TestKillingEachKindOfProcessChangesNoDecision(t *testing.T) {
	var lines []string
	for _, call := range synthetic.Calls(7, 1500) {
		line, _ := call.MarshalJSON()
		lines = append(lines, string(line)+"\n")
	}
	// Dealing the calls out by their step keeps every session open across every fault.
	slices.SortStableFunc(lines, func(a, b string) int {
		step := func(line string) string {
			_, n, _ := strings.Cut(gjson.Get(line, "id").Str, "-")
			return fmt.Sprintf("%3s", n)
		}
		return strings.Compare(step(a), step(b))
	})
	policy := testkit.File(t, "budget.yaml", "{scope: session, budget_limit: 0.005, rules: [{type: pii_block}]}")
	traffic := testkit.File(t, "calls.jsonl", strings.Join(lines, ""))
	undisturbed := t.TempDir()
	cli(t, "check", traffic, "--candidate", policy, "--data", undisturbed)

	nodes, urls := startCluster(t)
	s := startServe(t, "--candidate", policy, "--nats", urls, "--replicas", "3", "--replay=false")
	first := startDaemon(t, "woulddeny", "worker", "--nats", urls)
	second := startDaemon(t, "woulddeny", "worker", "--nats", urls)
	// Each fault follows the request of that number.
	const lastFault = 40
	faults := map[int]func(){
		10:        first.kill,
		15:        first.start,
		20:        nodes[0].kill,
		28:        nodes[0].start,
		33:        s.restart,
		lastFault: second.kill,
	}
	requests := slices.Collect(slices.Chunk(lines, 100))
	if len(requests) <= lastFault {
		t.Fatal("the traffic ends before the last fault")
	}
	for n, request := range requests {
		s.send(strings.Join(request, ""))
		if fault := faults[n]; fault != nil {
			fault()
			s.send(strings.Join(request, "")) // as if the answer had been lost
		}
	}
	s.await("/v1/verdict", "calls", fmt.Sprint(len(lines)))
	for _, mode := range []string{"monitor", "enforce"} {
		want, got := decisionsIn(t, undisturbed, mode), decisionsIn(t, s.data, mode)
		if !strings.Contains(strings.Join(want, ""), "BUDGET_EXCEEDED") {
			t.Errorf("%s: no decision depends on the state of a session", mode)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: %d decisions that are not the %d of an undisturbed check", mode, len(got), len(want))
		}
	}
}
