package evaluate

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Compare stores two servers' answers as a run, apart from the stored traffic, and reports on it.
// Nothing is replayed, since no policy has a part in it.
func (f *Folder) Compare(ctx context.Context, c *Comparison, reveal bool) (*report.Result, error) {
	r := run.New()
	r.Mirror, r.Command, r.Thresholds = true, c.Command, c.Thresholds
	r.Warnings, r.Blockers = c.Warnings, c.Blockers
	r.Add(serverSubject(run.Baseline, c.Old))
	r.Add(serverSubject(run.Candidate, c.New))

	// The source is part of the key of a call without a session, so its name must not change.
	source := record.Source{Name: "stdin", Path: "stdin", Format: "calls"}
	namer, sessions := record.NewNamer(source.Path), map[string]bool{}
	records := make([]record.Record, len(c.Calls))
	for i, call := range c.Calls {
		records[i] = record.Record{Call: call, Source: source.Path, Line: int64(i + 1)}
		namer.Name(&records[i])
		source.Count(&records[i])
		sessions[call.Session] = true
	}
	source.Sessions = int64(len(sessions))
	r.Sources, r.Read = []record.Source{source}, int64(len(records))

	if err := f.With(ctx, func(s *store.Store) error { return s.AddComparison(r, records) }); err != nil {
		return nil, err
	}
	return f.Result(ctx, r.ID, reveal)
}

// serverSubject describes one side. Data folders and reports know only subjects that decide, so a server is stored
// as one that lets every call through.
func serverSubject(role, name string) *run.Subject {
	subject := run.NewSubject(role, policy.AllowAll())
	subject.Name = name
	if role == run.Baseline {
		subject.Implied = true
	} else {
		subject.Digest = fmt.Sprintf("mirror-%.12x", sha256.Sum256([]byte(name)))
	}
	return subject
}

// Comparison is the answers of two servers to the same calls. No policy has a part in it.
type Comparison struct {
	Command string
	// Old and New name the two sides in the report.
	Old, New   string
	Thresholds *thresholds.Thresholds
	// Warnings are shown in every report format. So are Blockers, which also rule out go.
	Warnings, Blockers []string
	// Calls are in order. Live.Cohort is Canary on an answer of the new server, and Control on the old server's,
	// which follows the new one's answer to the same call.
	Calls []toolcall.Call
}
