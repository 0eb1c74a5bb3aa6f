package policy

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/klauspost/compress/s2"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A shelf moves idle sessions to a nameless file. A replay cannot tell that a session has ended, so under a policy that
// reads earlier calls it would otherwise hold all the traffic in memory.
//
// Time passes in turns of so many bytes of calls. A session is idle once it has had no call for a whole turn.
type shelf struct {
	dir    string
	file   *os.File
	size   int64
	places map[int64]place

	turn int
	// passed counts the bytes of this turn's calls, and takenBack those of the sessions that they brought back.
	passed, takenBack int
	// busy has the sessions with a call in this turn, and resting those with their last call in the turn before.
	busy, resting map[int64]bool
}

type place struct {
	offset int64
	length int
}

// Shelve lets sessions that hold earlier calls wait in a temporary file in dir, once turn bytes of other calls have
// passed. Such sessions cannot be saved or forgotten, and must be closed.
func (s *Sessions) Shelve(dir string, turn int) {
	s.shelf = &shelf{dir: dir, turn: turn, places: map[int64]place{}, busy: map[int64]bool{}, resting: map[int64]bool{}}
}

// Close lets go of the file that [Sessions.Shelve] allowed.
func (s *Sessions) Close() {
	if s.shelf != nil && s.shelf.file != nil {
		_ = s.shelf.file.Close() // nothing in it is wanted any more
	}
}

// admit makes sure that the call's session is in memory.
func (sh *shelf) admit(s *Sessions, call *toolcall.Call) error {
	const perCall = 256 // so that calls without payloads count too
	if sh.passed >= sh.turn {
		if err := sh.endTurn(s); err != nil {
			return fmt.Errorf("setting idle sessions aside: %w", err)
		}
	}
	sh.passed += perCall + len(call.UserRequest) + len(call.Arguments) + len(call.Result)
	key := SessionKey(call.Session)
	if sh.busy[key] {
		return nil
	}
	sh.busy[key] = true
	delete(sh.resting, key)
	if at, isShelved := sh.places[key]; isShelved {
		delete(sh.places, key)
		return sh.takeBack(at, s.of(key))
	}
	return nil
}

func (sh *shelf) endTurn(s *Sessions) error {
	if sh.takenBack > sh.turn {
		sh.turn *= 2 // many sessions are running at once, and moving them costs more than their calls do
	} else if err := sh.putAway(s); err != nil {
		return err
	}
	for key := range sh.busy {
		sh.resting[key] = true
	}
	clear(sh.busy)
	sh.passed, sh.takenBack = 0, 0
	return nil
}

// putAway writes the resting sessions to the file, and drops them from memory.
func (sh *shelf) putAway(s *Sessions) (err error) {
	if len(sh.resting) == 0 {
		return nil
	}
	if sh.file == nil {
		if sh.file, err = os.CreateTemp(sh.dir, "sessions"); err != nil {
			return err
		}
		if err := os.Remove(sh.file.Name()); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(sh.file, 256<<10)
	var plain, packed []byte
	for key := range sh.resting {
		plain = plain[:0]
		for _, memory := range s.of(key) {
			saved := memory.Save()
			plain = record.AppendInts(plain, int64(math.Float64bits(saved.Cost)))
			plain = record.AppendText(plain, string(saved.History))
		}
		packed = s2.Encode(packed[:cap(packed)], plain) // the two modes mostly hold the same calls
		if _, err := out.Write(packed); err != nil {
			return err
		}
		sh.places[key] = place{sh.size, len(packed)}
		sh.size += int64(len(packed))
		s.Forget(key)
	}
	clear(sh.resting)
	return out.Flush()
}

func (sh *shelf) takeBack(at place, memories []engine.Memory) error {
	packed := make([]byte, at.length)
	_, readErr := sh.file.ReadAt(packed, at.offset)
	plain, err := s2.Decode(nil, packed)
	if err := errors.Join(readErr, err); err != nil {
		return fmt.Errorf("taking back an idle session: %w", err)
	}
	sh.takenBack += len(plain)
	in := record.NewCursor(plain)
	for i := range memories {
		saved := engine.SavedMemory{Cost: math.Float64frombits(uint64(in.Int())), History: []byte(in.Text())}
		memories[i] = saved.Memory()
	}
	return in.Err()
}
