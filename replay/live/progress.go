package live

import (
	"slices"
	"sync"
)

// A milestone stands for all arrivals up to one. It is covered once their calls are decided and the decisions stored.
type milestone struct {
	// run is the id of the run that decides them.
	run string
	// arrival is the position in the stream of arrivals, and lastSeq that in the stored traffic.
	arrival uint64
	lastSeq int64
	// sent is each partition's last message of work when the milestone was issued.
	sent []uint64
}

// progress follows how far the workers have got with what was sent to them. It is safe for concurrent use.
type progress struct {
	mu sync.Mutex
	// lastSent and lastDone are each partition's last message of work, and the last whose decisions are stored.
	lastSent, lastDone []uint64
	// snapshots has each partition's last stored snapshot in the log.
	snapshots []uint64
	waiting   []milestone
	covered   milestone
}

func newProgress(partitions int) *progress {
	return &progress{
		lastSent: make([]uint64, partitions), lastDone: make([]uint64, partitions),
		snapshots: make([]uint64, partitions),
	}
}

// restart says that nothing is known to be covered, until a milestone that is issued after it is.
func (p *progress) restart() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting, p.covered = nil, milestone{}
}

func (p *progress) sent(partition int, work uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastSent[partition] = work
}

func (p *progress) issue(t milestone) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.sent = slices.Clone(p.lastSent)
	p.waiting = append(p.waiting, t)
	p.advance()
}

func (p *progress) done(partition int, work uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastDone[partition] = max(p.lastDone[partition], work)
	p.advance()
}

func (p *progress) advance() {
	for len(p.waiting) > 0 {
		for partition, work := range p.waiting[0].sent {
			if p.lastDone[partition] < work {
				return
			}
		}
		p.covered, p.waiting = p.waiting[0], p.waiting[1:]
	}
}

// lastCovered is the latest milestone that is covered, or the zero milestone.
func (p *progress) lastCovered() milestone {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.covered
}

// outstanding reports whether a milestone is not covered yet.
func (p *progress) outstanding() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiting) > 0
}

func (p *progress) storedSnapshot(partition int, position uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.snapshots[partition] = position
}

func (p *progress) lastSnapshot(partition int) uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.snapshots[partition]
}
