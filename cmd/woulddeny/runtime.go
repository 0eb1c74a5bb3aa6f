package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/spf13/cobra"
)

const (
	// memoryLimit, with DuckDB's own limit, keeps a large check under 1 GiB. It is soft: nothing fails at it.
	memoryLimit = 450 << 20
	// readingMemoryLimit holds where files are read, since DuckDB then takes less.
	readingMemoryLimit = 550 << 20
	// batchGCPercent lets the heap grow further between collections than Go's 100 does.
	batchGCPercent = 250
)

// limitMemory sets the heap's soft limit, and raises it whenever the job needs more. The user's setting comes first.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetMemoryLimit(memoryLimit)
	go func() {
		var pressure heapPressure
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for range time.Tick(time.Second) {
			metrics.Read(live)
			const unchanged = -1
			limit := debug.SetMemoryLimit(unchanged)
			if raised := pressure.limitFor(int64(live[0].Value.Uint64()), limit); raised != limit {
				debug.SetMemoryLimit(raised)
			}
		}
	}()
}

// heapPressure counts the seconds in which the heap has all but filled its limit. The collector then takes half of
// the CPU.
type heapPressure struct{ seconds int }

// limitFor is called once a second. It bears a short squeeze, as at the end of a large file, and then gives way.
func (p *heapPressure) limitFor(live, limit int64) int64 {
	const borneSeconds = 10
	if live < limit*9/10 {
		return limit
	}
	p.seconds++
	if p.seconds <= borneSeconds {
		return limit
	}
	return live * 3 / 2
}

// collectLessOften trades memory for time, in the commands that stream whole files. The user's settings come first.
func collectLessOften(_ *cobra.Command, files []string) {
	if os.Getenv("GOMEMLIMIT") == "" && len(files) > 0 {
		debug.SetMemoryLimit(readingMemoryLimit)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(batchGCPercent)
	}
}

// runMoreThreads is for serve on a small machine, where a hook's answer would wait up to 10 ms for a turn behind the
// stages that store and judge. With more threads than cores, the kernel lets it in sooner.
// The user's setting comes first.
func runMoreThreads(*cobra.Command, []string) {
	const fewest = 6
	if os.Getenv("GOMAXPROCS") == "" && runtime.NumCPU() < fewest {
		runtime.GOMAXPROCS(fewest)
	}
}
