package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// A ratio is the time of some work in each round, beside the time that it is held against.
type ratio struct {
	name             string
	goal             float64
	seconds, against []float64
	peak             float64
}

type ratios []*ratio

// measure runs a command and gives its time.
func (all *ratios) measure(b *testing.B, name string, goal, against float64, args ...string) float64 {
	at := slices.IndexFunc(*all, func(r *ratio) bool { return r.name == name })
	if at < 0 {
		at = len(*all)
		*all = append(*all, &ratio{name: name, goal: goal})
	}
	seconds, mib := timed(b, args...)
	r := (*all)[at]
	r.seconds, r.against, r.peak = append(r.seconds, seconds), append(r.against, against), max(r.peak, mib)
	return seconds
}

func (all *ratios) print() {
	table := [][]string{{"work", "time", "against", "ratio", "peak MiB", "goal"}}
	for _, r := range *all {
		row := besideFloor(r.name, median(r.seconds), median(r.against), fmt.Sprintf("%.0f", r.peak))
		goal := ""
		if r.goal > 0 {
			goal = fmt.Sprint(r.goal)
		}
		table = append(table, append(row, goal))
	}
	fmt.Println("\n" + strings.Join(human.Table("", table), "\n"))
}

// BenchmarkRatios holds commands against the floor, and against the check that they follow. It prints medians.
// The rows on transcripts need $WOULDDENY_CORPUS.
func BenchmarkRatios(b *testing.B) {
	records, chats := generated(b, 300_000, "records"), generated(b, 200_000, "chat")
	policies := candidates(b, 2)
	first, edited := policies[:2], policies[2:]
	learned := learnedCandidate(b)
	var transcripts string
	var transcriptsMB float64
	if corpus := os.Getenv("WOULDDENY_CORPUS"); corpus != "" {
		transcripts = filepath.Join(corpus, "transcripts")
		traffic, err := capture.Open([]string{transcripts}, capture.Options{})
		testkit.OK(b, err)
		transcriptsMB = float64(traffic.Size()) / 1e6
	}

	var all ratios
	for b.Loop() {
		dir := b.TempDir()
		check := func(traffic string, policy []string) []string {
			return append([]string{"check", traffic, "--data", filepath.Join(dir, filepath.Base(traffic))}, policy...)
		}
		floor := timeFloor(b, records, filepath.Join(dir, "floor.duckdb"))
		floorPerMB := floor / megabytes(b, records)

		own := all.measure(b, "call records, against the floor", 2.2, floor, check(records, first)...)
		data := "--data=" + filepath.Join(dir, filepath.Base(records))
		all.measure(b, "decisions, against that check", 0.5, own, "decisions", data, "-o", dir+"/decisions.jsonl")
		all.measure(b, "label, to list the groups", 0.3, own, "label", data)
		all.measure(b, "label, by a pattern", 0.3, own, "label", "benign", "--tool", "cd", data)
		all.measure(b, "an edited policy on the same records", 0, own, check(records, edited)...)
		all.measure(b, "a learned policy, against that check", 1.2, own,
			append([]string{"check", records, "--data", filepath.Join(dir, "learned")}, learned...)...)
		all.measure(b, "chats, against the floor", 3.5, floorPerMB*megabytes(b, chats), check(chats, first)...)
		if transcripts != "" {
			floor := floorPerMB * transcriptsMB
			own := all.measure(b, "transcripts, against the floor", 1.2, floor, check(transcripts, first)...)
			all.measure(b, "an edited policy on the same transcripts", 0.3, own, check(transcripts, edited)...)
		}
		testkit.OK(b, os.RemoveAll(dir))
	}
	all.print()
}
