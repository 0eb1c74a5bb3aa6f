package store

import (
	"io/fs"
	"reflect"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// earlierReview has two runs that judged the calls 7 and 8. Each was labelled in, and the first has a sample.
const earlierReview = `
DROP TABLE review_steps;
INSERT INTO records (seq, record, key) VALUES (1, 70, 7), (2, 80, 8);
INSERT INTO run_rows (run, created) VALUES (1, '2026-01-01'), (2, '2026-01-03');
INSERT INTO decision_rows (run, subject, record) VALUES (1, 0, 70), (1, 0, 80), (2, 0, 70), (2, 0, 80);
INSERT INTO sample_rows VALUES (1, 1, 7, true), (1, 1, 8, false);
INSERT INTO label_rows VALUES (2, 0, 7, '2026-01-02', 'harmful', 'ann'), (3, 0, 8, '2026-01-04', 'benign', 'bo');`

func TestAnEarlierReleasesLabelsAndSamplesBecomeSteps(t *testing.T) {
	s, first, second := newStore(t), &run.Run{Number: 1}, &run.Run{Number: 2}
	paths, err := fs.Glob(files, "migrations/*_review_steps.sql")
	testkit.OK(t, err)
	migration, err := files.ReadFile(paths[0])
	testkit.OK(t, err)
	testkit.OK(t, s.Write(func() error { return s.conn.Exec(earlierReview + string(migration)) }))

	labels, samples, err := s.Labels(first)
	testkit.OK(t, err)
	if labels[7] != decided.Harmful || labels[8] != decided.Benign ||
		!reflect.DeepEqual(samples, []decided.Sample{{Drawn: []int64{7}, Rest: []int64{8}}}) {
		t.Errorf("got the labels %v and the samples %v", labels, samples)
	}
	for r, want := range map[*run.Run][]int64{first: {2, 1}, second: {3}} {
		steps, err := s.Steps(r, WhichSteps{Most: 10})
		testkit.OK(t, err)
		var got []int64
		for _, step := range steps {
			got = append(got, step.Number)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("run %d has the steps %v, want %v", r.Number, got, want)
		}
	}
}
