// Package export writes stored rows for other programs, masked unless told otherwise.
package export

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Decisions says which of a run's decisions to write, and how.
type Decisions struct {
	// Format is jsonl, csv or parquet.
	Format string
	Mode   toolcall.Mode
	// Denied and Asked each pick some calls. With neither, all are written.
	Denied, Asked        bool
	WithBaseline, Reveal bool
}

// Write streams the decisions in traffic order.
func (o Decisions) Write(ctx context.Context, w io.Writer, folder *store.Folder, s *store.Store, r *run.Run) error {
	produce := func(add func(toolcall.Decision) error) error {
		return beside(ctx, func(pass func(toolcall.Decision) error) error { return o.each(s, r, pass) }, add)
	}
	out := bufio.NewWriterSize(w, 64<<10)
	var err error
	switch o.Format {
	case "parquet":
		err = folder.WriteParquet(ctx, out, produce)
	case "csv":
		err = decisionsAsCSV(out, withPlaces(r), produce)
	default:
		err = decisionsAsJSON(out, produce)
	}
	return errors.Join(err, out.Flush())
}

func (o Decisions) each(s *store.Store, r *run.Run, add func(toolcall.Decision) error) error {
	counted, masker := r.Counts(), r.Masker(o.Reveal)
	names := recentNames{masker: masker, masked: map[string]string{}}
	return s.Decisions(r, func(d *store.Decided) error {
		wanted := o.WithBaseline || r.Subjects[d.Subject].Role == run.Candidate
		if !wanted || !counted(d.Tool, d.Agent, d.Time) {
			return nil
		}
		row := d.Row(r, o.Mode)
		if !o.picks(row) {
			return nil
		}
		row.ID, row.Session, row.Tool = masker.Name(row.ID), names.mask(row.Session), names.mask(row.Tool)
		row.Unevaluated = names.mask(row.Unevaluated)
		row.MatchedRules = slices.Clone(row.MatchedRules) // calls with the same outcome share them
		for i, match := range row.MatchedRules {
			row.MatchedRules[i].Rule = names.mask(match.Rule)
			row.MatchedRules[i].Paths = masker.Names(match.Paths)
			row.MatchedRules[i].Origin = names.mask(match.Origin)
		}
		return add(row)
	})
}

func decisionsAsJSON(w io.Writer, produce func(add func(toolcall.Decision) error) error) error {
	var line bytes.Buffer
	var row toolcall.Decision
	encoder := json.NewEncoder(&line)
	return produce(func(d toolcall.Decision) error {
		line.Reset()
		row = d // the encoder would otherwise put each one on the heap
		if err := encoder.Encode(&row); err != nil {
			return err
		}
		_, err := w.Write(format.PrintableJSON(line.Bytes()))
		return err
	})
}

func (o Decisions) picks(row toolcall.Decision) bool {
	switch {
	case !o.Denied && !o.Asked:
		return true
	case row.Action == toolcall.Ask && o.Asked:
		return true
	}
	mayRun := row.Action == toolcall.Allow || row.Action == toolcall.Ask
	return o.Denied && (!mayRun || row.Outcome == "blocked")
}

// withPlaces reports whether the CSV ends with the deciding rule's file and line. A run of woulddeny's own rules
// keeps the columns that programs already read.
func withPlaces(r *run.Run) bool {
	return slices.ContainsFunc(r.Subjects, func(s *run.Subject) bool { return s.Language() != "" })
}

func placeCells(d toolcall.Decision) []string {
	if len(d.MatchedRules) == 0 || d.MatchedRules[0].Line == 0 {
		return []string{"", ""}
	}
	return []string{d.MatchedRules[0].File, fmt.Sprint(d.MatchedRules[0].Line)}
}

// decisionColumns is the header over decisionCells.
var decisionColumns = []string{
	"id", "policy", "policy_digest", "decision_id", "session", "tool",
	"mode", "action", "reason_codes", "risk_score",
	"output_reason_codes", "matched_rules", "data_classes",
	"evaluation_time_ms", "cumulative_cost", "outcome", "unevaluated",
}

func decisionCells(d toolcall.Decision) []string {
	var matched []string
	for _, match := range d.MatchedRules {
		matched = append(matched, match.Rule)
	}
	list := func(items []string) string { return strings.Join(items, " ") }
	return []string{
		d.ID, d.Policy, d.PolicyDigest, d.DecisionID, d.Session, d.Tool,
		string(d.Mode), string(d.Action), list(d.ReasonCodes), fmt.Sprint(d.RiskScore),
		list(d.OutputReasonCodes), list(matched), list(d.DataClasses),
		fmt.Sprint(d.EvaluationTimeMS), fmt.Sprint(d.CumulativeCost), d.Outcome, d.Unevaluated,
	}
}

func decisionsAsCSV(w io.Writer, places bool, produce func(add func(toolcall.Decision) error) error) error {
	out := csv.NewWriter(w)
	header := decisionColumns
	if places {
		header = slices.Concat(header, []string{"rule_file", "rule_line"})
	}
	err := out.Write(header)
	err = errors.Join(err, produce(func(d toolcall.Decision) error {
		cells := decisionCells(d)
		if places {
			cells = append(cells, placeCells(d)...)
		}
		return writeCells(out, cells)
	}))
	out.Flush()
	return errors.Join(err, out.Error())
}

func writeCells(out *csv.Writer, cells []string) error {
	for i := range cells {
		cells[i] = human.Cell(cells[i])
	}
	return out.Write(cells)
}
