package live

import "testing"

func TestAMilestoneIsCoveredOnceEveryPartitionHasDoneItsWork(t *testing.T) {
	p := newProgress(2)
	p.sent(0, 1)
	p.sent(1, 2)
	p.issue(milestone{arrival: 10})
	p.sent(0, 3)
	p.issue(milestone{arrival: 11})

	p.done(0, 3)
	if got := p.lastCovered().arrival; got != 0 {
		t.Errorf("arrival %d is covered while partition 1 has work", got)
	}
	p.done(1, 2)
	if got := p.lastCovered().arrival; got != 11 || p.outstanding() {
		t.Errorf("arrival %d is covered, want 11 and nothing outstanding", got)
	}
	p.restart()
	if got := p.lastCovered().arrival; got != 0 {
		t.Errorf("arrival %d is still covered after a restart", got)
	}
}
