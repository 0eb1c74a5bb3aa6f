// Package approval finds the GO that lets a policy be enforced.
package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/replay/demo"
	"github.com/woulddeny/woulddeny/thresholds"
)

const maxReportBytes = 256 << 20

// Approval is a GO, and where it came from.
type Approval struct {
	Run, Scope, TrafficDigest string
	Judged                    time.Time
	// CostCeiling is the cost above which a session would have been unusual in that traffic.
	CostCeiling float64
}

func (a Approval) String() string {
	return fmt.Sprintf("GO in run %s on %s, traffic %s", a.Run, a.Scope, a.TrafficDigest)
}

// Source is where to look for a GO: in a JSON report or, without one, in a data folder.
type Source struct {
	ReportFile string
	DataDir    string
	// Command names this program to another that finds the folder taken.
	Command string
}

// Find gives the GO of the policy with this digest, or says how to get one.
func (s Source) Find(ctx context.Context, digest string) (found Approval, err error) {
	if s.ReportFile != "" {
		found, err = s.inFile(digest)
	} else {
		found, err = s.inFolder(ctx, digest)
	}
	if err != nil {
		return Approval{}, fmt.Errorf("the policy has no GO: %w.\n"+
			"Get one with `woulddeny check TRAFFIC --candidate POLICY` on this --data folder, "+
			"or pass its JSON report as --approval; --force REASON overrides", err)
	}
	return found, nil
}

func (s Source) inFile(digest string) (Approval, error) {
	text, err := textfile.Read(s.ReportFile, maxReportBytes)
	if err != nil {
		return Approval{}, err
	}
	result := new(report.Result)
	if json.Unmarshal([]byte(text), result) != nil || result.Schema != report.Schema {
		return Approval{}, fmt.Errorf("%s is not a JSON report of `woulddeny check`", s.ReportFile)
	}
	return inResult(result, digest)
}

func (s Source) inFolder(ctx context.Context, digest string) (Approval, error) {
	folder, err := evaluate.OpenExisting(ctx, s.DataDir, s.Command)
	if err != nil {
		return Approval{}, err
	}
	found, err := InFolder(ctx, folder, digest)
	return found, errors.Join(err, folder.Close())
}

// InFolder asks the latest run that judged the digest. An older live run may have seen later calls, so it has a say.
func InFolder(ctx context.Context, folder *evaluate.Folder, digest string) (Approval, error) {
	runs, err := folder.RunsWithCandidate(ctx, digest)
	if err != nil {
		return Approval{}, err
	}
	var found Approval
	asked := false
	for _, r := range runs {
		standing := r.Live && r.Stale == ""
		if r.Command == demo.Command || asked && !standing {
			continue
		}
		result, err := folder.Result(ctx, r.ID, false)
		if err != nil {
			return Approval{}, err
		}
		if asked && outdated(r, result, found) {
			continue
		}
		found, err = inResult(result, digest)
		if err != nil {
			return Approval{}, err
		}
		if r.Live && r.State == "" {
			return Approval{}, fmt.Errorf("run %s does not say whether its serve stopped with calls waiting; "+
				"start serve again", r.ID)
		}
		asked = true
	}
	if !asked {
		return Approval{}, fmt.Errorf("no stored run has judged this exact policy (digest %s)", digest)
	}
	return found, nil
}

// outdated reports whether a live run ended before a later GO, and without a NO-GO.
func outdated(live *run.Run, result *report.Result, later Approval) bool {
	return !live.BeingServed() && result.Verdict != thresholds.NoGo && live.Looked.Before(later.Judged)
}

// inResult accepts a GO for the digest, on unfiltered traffic and with bounds.
func inResult(result *report.Result, digest string) (Approval, error) {
	at := slices.IndexFunc(result.Candidates, func(c report.Candidate) bool { return c.Digest == digest })
	if at < 0 {
		return Approval{}, fmt.Errorf("run %s did not judge this exact policy (digest %s)", result.Run, digest)
	}
	candidate := result.Candidates[at]
	switch {
	case result.Command == demo.Command:
		return Approval{}, fmt.Errorf("run %s is the demo, on synthetic traffic", result.Run)
	case candidate.Verdict != thresholds.Go:
		reason := strings.TrimSuffix(candidate.Reason, ".")
		return Approval{}, fmt.Errorf("the verdict of run %s is %s: %s", result.Run, candidate.Verdict, reason)
	case result.Filter.Any():
		return Approval{}, fmt.Errorf("run %s counted only part of the traffic (%s)", result.Run, result.Filter)
	case result.Thresholds.Confidence == 0:
		return Approval{}, fmt.Errorf("run %s had confidence bounds off", result.Run)
	}
	return Approval{
		Run:           result.Run,
		Scope:         result.Scope(),
		TrafficDigest: result.Traffic.Digest,
		Judged:        result.Judged,
		CostCeiling:   candidate.CostCeiling,
	}, nil
}
