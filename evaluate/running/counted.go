package running

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
)

// counted has on disk every call as it was counted. It holds no arguments or results.
//
// Its log has each session's amendments, and each amendment names the place of the one before.
type counted struct {
	codec *codec
	log   *scratchFile
	// unwritten is the end of the log, which follows the written bytes.
	written   int64
	unwritten []byte
	// latest has the place of each session's last amendment.
	latest *index
	// sessions has two numbers for each seq: 1 if it has ever been counted, and in which session it last was.
	sessions *pages
}

// An amendment changes one session. Its calls, which are in order, are new or replace those of the same seq.
type amendment struct {
	calls []decided.Call
	gone  []int64
}

const (
	// headerSize is for the size of an amendment and the place of the one before.
	headerSize = 16
	// noPlace is the log's first byte, at which no amendment starts.
	noPlace       = 0
	mostUnwritten = 1 << 20
)

func newCounted(dir string, subjects int) (*counted, error) {
	log, errLog := newScratchFile(dir)
	latest, errLatest := newScratchFile(dir)
	sessions, errSessions := newScratchFile(dir)
	c := &counted{
		codec: newCodec(subjects), log: log, unwritten: make([]byte, noPlace+1),
		latest: newIndex(newPages(latest)), sessions: newPages(sessions),
	}
	if err := errors.Join(errLog, errLatest, errSessions); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *counted) close() {
	c.log.discard()
	c.latest.pages.file.discard()
	c.sessions.file.discard()
}

// sessionOf names the only session that may have the call.
func (c *counted) sessionOf(seq int64) (session int64, wasCounted bool, err error) {
	entry, err := c.entryOf(seq)
	if err != nil {
		return 0, false, err
	}
	return entry[1], entry[0] == 1, nil
}

func (c *counted) entryOf(seq int64) ([]int64, error) {
	p, err := c.sessions.at(2 * seq / pageNumbers)
	if err != nil {
		return nil, err
	}
	return p[2*seq%pageNumbers:], nil
}

func (c *counted) amend(session int64, a amendment) error {
	for i := range a.calls {
		entry, err := c.entryOf(a.calls[i].Seq)
		if err != nil {
			return err
		}
		entry[0], entry[1] = 1, session
	}
	start := len(c.unwritten)
	previous, err := c.latest.swap(session, c.written+int64(start))
	if err != nil {
		return err
	}
	c.unwritten = c.codec.encode(append(c.unwritten, make([]byte, headerSize)...), a)
	header := c.unwritten[start:]
	binary.LittleEndian.PutUint64(header, uint64(len(header)-headerSize))
	binary.LittleEndian.PutUint64(header[8:], uint64(previous))
	if len(c.unwritten) < mostUnwritten {
		return nil
	}
	_, err = c.log.Write(c.unwritten)
	c.written += int64(len(c.unwritten))
	c.unwritten = c.unwritten[:0]
	return err
}

// session gives a session's calls in order.
func (c *counted) session(session int64) ([]decided.Call, error) {
	place, err := c.latest.get(session)
	if err != nil {
		return nil, err
	}
	var latestFirst []amendment
	for place != noPlace {
		header, err := c.read(place, headerSize)
		if err != nil {
			return nil, err
		}
		body, err := c.read(place+headerSize, int64(binary.LittleEndian.Uint64(header)))
		if err != nil {
			return nil, err
		}
		latestFirst = append(latestFirst, c.codec.decode(body, session))
		place = int64(binary.LittleEndian.Uint64(header[8:]))
	}
	return combine(latestFirst), nil
}

func (c *counted) read(place, size int64) ([]byte, error) {
	if place >= c.written {
		return c.unwritten[place-c.written:][:size], nil
	}
	data := make([]byte, size)
	_, err := c.log.ReadAt(data, place)
	return data, err
}

func (a amendment) appliedTo(calls []decided.Call) []decided.Call {
	if len(calls) == 0 {
		return a.calls
	}
	return combine([]amendment{a, {calls: calls}})
}

// combine gives the calls that some amendments leave, in order. The latest word on a seq counts.
func combine(latestFirst []amendment) []decided.Call {
	type word struct {
		seq int64
		// call is nil if it is gone.
		call *decided.Call
	}
	var words []word
	for _, a := range slices.Backward(latestFirst) {
		for i := range a.calls {
			words = append(words, word{seq: a.calls[i].Seq, call: &a.calls[i]})
		}
		for _, seq := range a.gone {
			words = append(words, word{seq: seq})
		}
	}
	slices.SortStableFunc(words, func(a, b word) int { return cmp.Compare(a.seq, b.seq) })
	calls := make([]decided.Call, 0, len(words))
	for i, w := range words {
		overruled := i+1 < len(words) && words[i+1].seq == w.seq
		if w.call != nil && !overruled {
			calls = append(calls, *w.call)
		}
	}
	return calls
}
