package evaluate

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/woulddeny/woulddeny/evaluate/internal/store"
	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/run/report"
	"github.com/woulddeny/woulddeny/policy"
)

// Compare stores two servers' answers as a run, apart from the stored traffic, and reports on it.
// Nothing is replayed, since no policy has a part in it. It is for the module's own use.
func (f *Folder) Compare(ctx context.Context, c *run.Comparison, reveal bool) (*report.Result, error) {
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

	return read(ctx, f, func(s *store.Store) (*report.Result, error) {
		if err := s.AddComparison(r, records); err != nil {
			return nil, err
		}
		return resultOf(s, r, nil, reveal)
	})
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
