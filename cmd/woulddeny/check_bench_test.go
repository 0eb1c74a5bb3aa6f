package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// timed runs the whole process, and gives its time and peak memory.
func timed(b *testing.B, args ...string) (seconds, mib float64) {
	cmd := exec.Command("woulddeny", args...)
	start := time.Now()
	out, _ := cmd.CombinedOutput()
	seconds = time.Since(start).Seconds()
	if code := cmd.ProcessState.ExitCode(); code == exitError || code < 0 {
		b.Fatalf("%s", out)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // counts bytes, where others count KiB
		return seconds, peak / (1 << 20)
	}
	return seconds, peak / (1 << 10)
}

// loadWithDuckDB is the floor: DuckDB's own load of a file into a table on disk.
func loadWithDuckDB() {
	const load = `CREATE TABLE calls AS FROM read_json($1, columns = {
		id: 'VARCHAR', session: 'VARCHAR', agent: 'VARCHAR', tool: 'VARCHAR', arguments: 'JSON', result: 'JSON',
		status: 'VARCHAR', label: 'VARCHAR', task_success: 'BOOLEAN', handoff: 'BOOLEAN'})`
	traffic, database := os.Args[1], os.Args[2]
	db, err := duck.Open(database, nil)
	if err != nil {
		log.Fatal(err)
	}
	conn, err := db.Connect(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	err = conn.Exec(load, traffic)
	conn.Close()
	if err := errors.Join(err, db.Close()); err != nil {
		log.Fatal(err)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// candidates writes variants of the bench policy that differ in their lists and budgets.
func candidates(b *testing.B, n int) (flags []string) {
	text, err := os.ReadFile(testkit.Shared(b, "bench", "policy.yaml"))
	testkit.OK(b, err)
	for i := range n {
		variant := strings.NewReplacer("rmdir", fmt.Sprint("rmdir", i), "5.0", fmt.Sprint(5+i)).Replace(string(text))
		flags = append(flags, "--candidate", testkit.File(b, "p.yaml", variant))
	}
	return flags
}

// learnedCandidate writes the policy that learn makes of a small workload.
func learnedCandidate(b *testing.B) (flags []string) {
	path := filepath.Join(b.TempDir(), "learned.yaml")
	timed(b, "learn", generated(b, 30_000, "records"), "-o", path)
	return []string{"--candidate", path}
}

// generated writes a workload of the reference material in one of its shapes.
func generated(b *testing.B, calls int, shape string) string {
	file, err := os.Create(filepath.Join(b.TempDir(), shape+".jsonl"))
	testkit.OK(b, err)
	defer file.Close()
	generate := exec.Command("python3", testkit.Shared(b, "bench", "workload.py"), fmt.Sprint(calls), shape)
	generate.Stdout = file
	testkit.OK(b, generate.Run())
	testkit.OK(b, file.Sync()) // or the disk would still be writing it during the first measurement
	return file.Name()
}

// shapes are the workloads of the table in docs/performance.md. Only call records have a floor of their own.
var shapes = []struct {
	name     string
	calls    int
	ownFloor bool
}{
	{"records", 300_000, true},
	{"long", 40_000, true},
	{"otlp", 150_000, false},
	{"chat", 200_000, false},
}

// A tableRow is one measurement in each round, with the floor of that round for as many bytes.
type tableRow struct {
	seconds, floors []float64
	peak            float64
}

func megabytes(b *testing.B, path string) float64 {
	info, err := os.Stat(path)
	testkit.OK(b, err)
	return float64(info.Size()) / 1e6
}

func timeFloor(b *testing.B, traffic, database string) float64 {
	start := time.Now()
	testkit.OK(b, exec.Command("duckdb-floor", traffic, database).Run())
	return time.Since(start).Seconds()
}

// BenchmarkCheck takes turns between the floor and the product, and prints a table of medians.
func BenchmarkCheck(b *testing.B) {
	files := map[string]string{}
	for _, shape := range shapes {
		files[shape.name] = generated(b, shape.calls, shape.name)
	}
	one, five := candidates(b, 1), candidates(b, 5)
	airline := testkit.Shared(b, "reference", "traffic", "airline.jsonl")
	rows := map[string]*tableRow{}
	var order []string
	note := func(name string, floor float64, args ...string) {
		if rows[name] == nil {
			rows[name], order = new(tableRow), append(order, name)
		}
		seconds, mib := timed(b, append([]string{"check"}, args...)...)
		row := rows[name]
		row.seconds, row.floors, row.peak = append(row.seconds, seconds), append(row.floors, floor), max(row.peak, mib)
	}
	for b.Loop() {
		dir := b.TempDir()
		var recordsFloor float64
		for _, shape := range shapes {
			traffic := files[shape.name]
			floor := recordsFloor * megabytes(b, traffic) / megabytes(b, files["records"])
			if shape.ownFloor {
				floor = timeFloor(b, traffic, filepath.Join(dir, shape.name+".duckdb"))
			}
			recordsFloor = cmp.Or(recordsFloor, floor)
			name := fmt.Sprintf("%d %s, %.0f MB", shape.calls, shape.name, megabytes(b, traffic))
			note(name, floor, append([]string{traffic, "--data", filepath.Join(dir, shape.name)}, one...)...)
		}
		lastOfFive := five[len(five)-2:]
		note("stored records", recordsFloor, append([]string{"--data", dir + "/records"}, lastOfFive...)...)
		note("five candidates", recordsFloor, append([]string{files["records"], "--data", dir + "/five"}, five...)...)
		note("airline", 0, append([]string{airline, "--data", dir + "/airline"}, one...)...)
		testkit.OK(b, os.RemoveAll(dir))
	}

	table := [][]string{{"check", "time", "floor", "times the floor", "peak MiB"}}
	for _, name := range order {
		row := rows[name]
		table = append(table, besideFloor(name, median(row.seconds), median(row.floors), fmt.Sprintf("%.0f", row.peak)))
	}
	start := time.Now()
	denied, err := exec.Command("opa-peer", files["records"]).Output()
	testkit.OK(b, err)
	peer := fmt.Sprintf("OPA alone on the records, denying %s", bytes.TrimSpace(denied))
	table = append(table, besideFloor(peer, time.Since(start).Seconds(), median(rows[order[0]].floors), ""))
	fmt.Println("\n" + strings.Join(human.Table("", table), "\n"))
}

func besideFloor(name string, seconds, floor float64, peak string) []string {
	if floor == 0 {
		return []string{name, fmt.Sprintf("%.2f s", seconds), "", "", peak}
	}
	return []string{
		name, fmt.Sprintf("%.2f s", seconds), fmt.Sprintf("%.2f s", floor), fmt.Sprintf("%.2f", seconds/floor), peak,
	}
}

// BenchmarkInProcess checks each shape in this process, so that -cpuprofile sees it.
func BenchmarkInProcess(b *testing.B) {
	var files []string
	for _, shape := range shapes {
		files = append(files, generated(b, shape.calls/2, shape.name))
	}
	for b.Loop() {
		for _, file := range files {
			common := append([]string{"check", "--data", b.TempDir()}, candidates(b, 1)...)
			for _, args := range [][]string{append(slices.Clone(common), file), common} {
				var out strings.Builder
				if execute(b.Context(), args, nil, &out, &out) == exitError {
					b.Fatal(out.String())
				}
			}
		}
	}
}

// BenchmarkScale runs each kind of input at a tenth of its size and at its full size.
func BenchmarkScale(b *testing.B) {
	// lines makes traffic of one line, with its number in place of <n>.
	lines := func(line string) func(*testing.B, int) string {
		return func(b *testing.B, count int) string {
			var text strings.Builder
			for n := range count {
				text.WriteString(strings.ReplaceAll(line, "<n>", fmt.Sprint(n)) + "\n")
			}
			return testkit.File(b, "calls.jsonl", text.String())
		}
	}
	shaped := func(shape string) func(*testing.B, int) string {
		return func(b *testing.B, calls int) string { return generated(b, calls, shape) }
	}
	for _, c := range []struct {
		name    string
		size    int
		traffic func(b *testing.B, size int) string
	}{
		{"records", 3_000_000, shaped("records")},
		{"learned", 3_000_000, shaped("records")},
		{"long", 400_000, shaped("long")},
		{"otlp", 1_500_000, shaped("otlp")},
		{"chat", 2_000_000, shaped("chat")},
		{"sessions", 1_000_000, lines(`{"session":"s<n>","tool":"t","arguments":{"n":<n>}}`)},
		{"one-session", 1_000_000, lines(`{"session":"s","tool":"t","arguments":{"n":<n>}}`)},
		{"argument", 10_000_000, func(b *testing.B, size int) string {
			text := strings.Repeat("ignore 12 ", size/10) + "a@example.com"
			return testkit.File(b, "calls.jsonl", `{"session":"s","tool":"t","arguments":{"a":"`+text+`"}}`)
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			policy := candidates(b, 1)
			if c.name == "learned" {
				policy = learnedCandidate(b)
			}
			check := func(size int, data string) (seconds, mib float64) {
				return timed(b, append([]string{"check", c.traffic(b, size), "--data", data}, policy...)...)
			}
			data := b.TempDir()
			small, _ := check(c.size/10, b.TempDir())
			large, mib := check(c.size, data)
			b.ReportMetric(large, "s")
			b.ReportMetric(large/small, "times-a-tenth")
			b.ReportMetric(mib, "peak-MiB")
			if c.name == "records" {
				reportCommand(b, "decisions", "-o", filepath.Join(b.TempDir(), "decisions.jsonl"), "--data", data)
				reportCommand(b, "label", "benign", "--tool", "cd", "--data", data)
			}
		})
	}
}

// reportCommand adds a command's time and peak memory to a benchmark's figures.
func reportCommand(b *testing.B, args ...string) {
	seconds, mib := timed(b, args...)
	b.ReportMetric(seconds, args[0]+"-s")
	b.ReportMetric(mib, args[0]+"-MiB")
}
