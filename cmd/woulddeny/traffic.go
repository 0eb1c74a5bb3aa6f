package main

import (
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/woulddeny/woulddeny/internal/human"
	"github.com/woulddeny/woulddeny/internal/intake"
	"github.com/woulddeny/woulddeny/internal/pipeline"
	"github.com/woulddeny/woulddeny/internal/run"
)

// traffic prepares the files that paths name. What is found in each is told on stderr.
func (a *app) traffic(paths []string, options intake.Options) (pipeline.Traffic, error) {
	files, size, err := intake.Expand(paths)
	options.Stdin = a.stdin
	clearBar := func() {}
	if isTerminal(a.stderr) && size > 8<<20 {
		bar := progressbar.NewOptions64(size, progressbar.OptionSetWriter(a.stderr), progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetDescription("reading"))
		options.Progress, clearBar = lenient{bar}, func() { _ = bar.Clear() }
	}
	return pipeline.Traffic{Files: files, Options: options, OnSource: func(source run.Source) {
		clearBar()
		a.describe(source)
	}}, err
}

// lenient keeps a file that grows past the bar's end from failing the read.
type lenient struct{ bar *progressbar.ProgressBar }

func (l lenient) Write(p []byte) (int, error) {
	_ = l.bar.Add(len(p))
	return len(p), nil
}

func (a *app) describe(source run.Source) {
	const mostShown = 10
	if source.Skipped != "" {
		a.note("%s: skipped, it looks like %s", source.Name, source.Skipped)
		return
	}
	for _, reject := range source.Rejects[:min(mostShown, len(source.Rejects))] {
		a.note("%s:%d: rejected: %s", source.Name, reject.Line, reject.Reason)
	}
	found := human.Count(source.Calls, "call")
	if source.Rejected > 0 {
		found += fmt.Sprintf(", %s rejected", human.Int(source.Rejected))
	}
	a.note("%s: %s", source.Name, found)
}
