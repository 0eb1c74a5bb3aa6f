// Package review turns a run's unlabelled denials into a few groups to label.
package review

import (
	"context"
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/hint"
)

// Review is one candidate of a run, held in memory so that a label changes the verdict at once.
type Review struct {
	folder  *store.Folder
	run     *run.Run
	subject int
	masker  *mask.Masker
	// calls are in session order. recorded has the label that each one's record carries.
	calls    []decided.Call
	recorded []decided.Label
	groups   []*group

	filter Filter

	// The rest follows the labels, as they stood at labelsMark. awaited has the keys of drawn calls without one.
	labelsMark  int64
	awaited     map[int64]bool
	acceptances []run.Acceptance
	lazy        lazyTally
}

// Open loads a run for the named candidate, or for the first.
func Open(ctx context.Context, folder *store.Folder, r *run.Run, candidate string) (*Review, error) {
	subject, err := findCandidate(r, candidate)
	if err != nil {
		return nil, err
	}
	v := &Review{folder: folder, run: r, subject: subject, masker: r.Masker(false)}
	err = v.change(ctx, func(s *store.Store) error {
		return s.Read(func() error {
			if err := v.loadCalls(s); err != nil {
				return err
			}
			return v.makeGroups(s)
		})
	})
	if err != nil {
		return nil, err
	}
	v.orderGroups()
	return v, nil
}

func findCandidate(r *run.Run, name string) (int, error) {
	var names []string
	for i, subject := range r.Subjects {
		if subject.Role != run.Candidate {
			continue
		}
		if name == "" || name == subject.Name {
			return i, nil
		}
		names = append(names, subject.Name)
	}
	return 0, fmt.Errorf("run %s has no candidate %q; %s", r.ID, name, hint.Nearest(name, names))
}

// callsPerBlock is how many calls' answers share one allocation.
const callsPerBlock = 1024

// loadCalls copies each call, since the store reuses its value and texts.
func (v *Review) loadCalls(s *store.Store) error {
	v.calls = make([]decided.Call, 0, v.run.Read)
	texts := sharedTexts{}
	var block []decided.Answer
	return s.DecidedCalls(v.run, func(c *decided.Call) {
		if len(block) == cap(block) {
			block = make([]decided.Answer, 0, callsPerBlock*len(c.Answers))
		}
		block = append(block, c.Answers...)
		call := *c
		call.Answers = block[len(block)-len(c.Answers):]
		call.Tool, call.Agent, call.Status = texts.keep(c.Tool), texts.keep(c.Agent), texts.keep(c.Status)
		v.calls = append(v.calls, call)
		v.recorded = append(v.recorded, c.Label)
	})
}

// sharedTexts holds one copy of each text.
type sharedTexts map[string]string

func (t sharedTexts) keep(text string) string {
	kept, known := t[text]
	if !known {
		kept = strings.Clone(text)
		t[kept] = kept
	}
	return kept
}

// change runs do, and then takes in the labels as they stand.
func (v *Review) change(ctx context.Context, do func(*store.Store) error) error {
	return v.folder.With(ctx, func(s *store.Store) error {
		if err := do(s); err != nil {
			return err
		}
		return v.refresh(s)
	})
}

// Refresh takes in labels, whoever gave them, if they have changed.
func (v *Review) Refresh(ctx context.Context) error { return v.folder.With(ctx, v.refresh) }

func (v *Review) refresh(s *store.Store) error {
	mark, err := s.LabelsMark(v.run)
	if err != nil {
		return err
	}
	if v.awaited != nil && mark == v.labelsMark {
		return nil
	}
	known, samples, err := s.Labels(v.run)
	if err != nil {
		return err
	}
	if v.acceptances, err = s.Acceptances(); err != nil {
		return err
	}
	v.labelsMark, v.awaited = mark, metrics.Estimate(known, samples, v.run.Thresholds.Confidence)
	for i := range v.calls {
		c := &v.calls[i]
		c.Label = v.recorded[i]
		c.Relabel(known)
	}
	v.lazy.brief, v.lazy.full = nil, nil
	v.countGroups()
	return nil
}

// Run is the run under review.
func (v *Review) Run() *run.Run { return v.run }

// Batches lists the latest labellings.
func (v *Review) Batches(ctx context.Context, most int) (all []store.Batch, err error) {
	err = v.folder.With(ctx, func(s *store.Store) error {
		all, err = s.Batches(most)
		return err
	})
	return all, err
}
