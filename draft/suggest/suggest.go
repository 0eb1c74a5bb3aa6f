// Package suggest proposes edits that remove a policy's false positives, and replays each.
//
// Edits are derived from one half of the sessions and reported on the other, since an edit
// always fits the calls that it came from. Calls are streamed, and none is kept.
package suggest

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/replay/protection"
)

// Result is the edits for one candidate. Its text is masked.
type Result struct {
	Run       string `json:"run"`
	Candidate string `json:"candidate"`
	// Coding says that the policy is a coding agent's, so that its prompts count beside its denials.
	Coding bool `json:"coding,omitempty"`
	// Derived and HeldOut are the unedited policy's denials in each half.
	Derived Part `json:"derived"`
	HeldOut Part `json:"held_out"`
	// Drills counts the synthetic attacks that were made from the run's calls, and DrillsStopped those denied unedited.
	Drills        int           `json:"drills"`
	DrillsStopped int           `json:"drills_stopped"`
	Suggestions   []*Suggestion `json:"suggestions"`
	// Together is the recommended edits, replayed at once.
	Together *Combination `json:"together,omitempty"`
	// Applied is the edits that were written to a file.
	Applied  *Combination `json:"applied,omitempty"`
	Warnings []string     `json:"warnings"`

	source source
	drills drills
	// loneSessions has the edits that only one session asked for, with that session.
	loneSessions map[engine.Edit]int64
}

// Part is the denials in one half of the sessions, each count from the mode that has more.
type Part struct {
	Sessions int `json:"sessions_with_a_denial"`
	Denied
}

// Denied counts denied calls by label.
type Denied struct {
	Benign     int `json:"false_positives"`
	Harmful    int `json:"harmful"`
	Unlabelled int `json:"unlabelled"`
}

// Suggestion is one edit, replayed alone.
type Suggestion struct {
	Number int    `json:"number"`
	Kind   string `json:"kind"`
	Rule   string `json:"rule"`
	Line   int    `json:"line"`
	Edit   string `json:"edit"`
	// AG2 says that the edit needs nothing that TealTiger lacks.
	AG2     bool   `json:"ag2"`
	Advice  Advice `json:"advice"`
	Why     string `json:"why"`
	Derived Effect `json:"derived"`
	HeldOut Effect `json:"held_out"`
	// DrillsLost counts the synthetic attacks that the policy stops only without the edit.
	DrillsLost int `json:"drills_let_through"`
	// Lint is what lint says only once the edit is made.
	Lint []string `json:"lint,omitempty"`

	edit engine.Edit
}

// Each edit is one more replay of every call.
const mostEdits = 30

// Options say which policy to mend.
type Options struct {
	// Run is the latest if it is empty, and Candidate the run's only one.
	Run, Candidate string
	// Reveal leaves personal data and secrets unmasked.
	Reveal bool
}

// For finds edits for a candidate of a stored run. The folder must stay open for [Result.Apply].
func For(ctx context.Context, folder *evaluate.Folder, options Options) (*Result, error) {
	r, err := folder.PolicyRun(ctx, options.Run)
	if err != nil {
		return nil, err
	}
	subject, err := choose(r, options.Candidate)
	if err != nil {
		return nil, err
	}
	if needs := r.Subjects[subject].Policy.Needs(); r.WithoutPayloads && (needs.Arguments || needs.Result) {
		return nil, fmt.Errorf("run %s was made with --keep-payloads=false, and trying edits needs the payloads; "+
			"check the original files without that flag", r.ID)
	}
	read := func(ctx context.Context, each func(*store.RunCall)) error {
		return folder.With(ctx, func(s *store.Store) error { return s.SessionsWithDenials(r, subject, each) })
	}
	result := &Result{
		Run: r.ID, Candidate: r.Subjects[subject].Name,
		source: source{policy: r.Subjects[subject].Policy, mode: r.Mode, read: read},
	}
	result.drills.set, err = store.Get(ctx, folder.Folder, func(s *store.Store) (protection.DrillSet, error) {
		return protection.DrillsOf(s.DecidedSessions, r)
	})
	if err != nil {
		return nil, err
	}
	if err := result.find(ctx, r.Masker(options.Reveal)); err != nil {
		return nil, err
	}
	return result, nil
}

// NewFile is a name for the edited policy.
func (r *Result) NewFile() string {
	if !r.Coding {
		return "mended.yaml"
	}
	return "mended-" + filepath.Base(r.source.policy.Sources()[0].File)
}

// choose gives the position of the named candidate among a run's subjects.
func choose(r *run.Run, name string) (int, error) {
	var names []string
	found := -1
	for i, s := range r.Subjects {
		if s.Role != run.Candidate {
			continue
		}
		names = append(names, s.Name)
		if name == "" || name == s.Name || name == s.File {
			found = i
		}
	}
	if found < 0 {
		return 0, fmt.Errorf("run %s has no candidate %q; %s", r.ID, name, hint.Nearest(name, names))
	}
	switch s := r.Subjects[found]; {
	case name == "" && len(names) > 1:
		return 0, fmt.Errorf("run %s has several candidates; choose one with --candidate: %s",
			r.ID, strings.Join(names, ", "))
	case !s.HasSource():
		return 0, fmt.Errorf("%s is an external engine, which has no file to edit; check a policy file instead", s.Name)
	case s.Policy.Editor() == nil:
		return 0, fmt.Errorf("suggest edits woulddeny's own rules, Claude Code's and Codex's, and %s is a %s policy; "+
			"`woulddeny decisions --denied` shows its denials", s.Name, s.Policy.Terms().Language)
	}
	return found, nil
}

// find derives the edits, replays each, and ranks them by their advice.
func (r *Result) find(ctx context.Context, masker *mask.Masker) error {
	r.Suggestions, r.Warnings = []*Suggestion{}, []string{} // lists in JSON, even if empty
	r.Coding = r.source.coding()
	r.loneSessions = map[engine.Edit]int64{}
	edits, parts, err := derive(ctx, r.source, r.loneSessions)
	if err != nil {
		return err
	}
	if r.Drills, r.DrillsStopped, err = r.drills.start(ctx, r.source); err != nil {
		return err
	}
	r.Derived, r.HeldOut = parts[derived], parts[heldOut]
	trials := r.trialsOf(edits, masker)
	if err := r.source.try(ctx, trials...); err != nil {
		return err
	}
	for _, t := range trials {
		t.result = t.suggestion(masker)
		t.result.Lint = r.newProblems(t, masker)
		if t.result.DrillsLost, err = r.drills.lostBy(ctx, r.source, t.policy); err != nil {
			return err
		}
		r.Suggestions = append(r.Suggestions, t.result)
	}
	if err := advise(ctx, r.source, trials); err != nil {
		return err
	}
	slices.SortStableFunc(r.Suggestions, func(a, b *Suggestion) int {
		return cmp.Compare(a.Advice.rank(), b.Advice.rank())
	})
	var recommended []*Suggestion
	for i, suggestion := range r.Suggestions {
		suggestion.Number = i + 1
		if suggestion.Advice == Recommended {
			recommended = append(recommended, suggestion)
		}
	}
	if len(recommended) > 0 {
		r.Together, err = r.combine(ctx, recommended)
	}
	return err
}

// trialsOf makes each edit by itself, and warns of those that it leaves out.
func (r *Result) trialsOf(edits []engine.Edit, masker *mask.Masker) []*trial {
	if len(edits) > mostEdits {
		r.warn("only the %d largest of %s were replayed; apply some, check again and ask again",
			mostEdits, human.Count(len(edits), "edit"))
		edits = edits[:mostEdits]
	}
	var trials []*trial
	for _, e := range edits {
		edited, err := r.source.policy.Edited(e)
		if err != nil {
			r.warn("cannot %s: %s", e.Describe(masker), masker.Text(err.Error()))
			continue
		}
		trials = append(trials, &trial{policy: edited, edit: e})
	}
	pairAlternatives(trials)
	return trials
}

func (r *Result) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}
