package chats

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/message"
)

// A client that trims, summarises or edits its history sends a request that starts like no earlier one.
// Such a request is known by the calls that it repeats.

// A sighting is where a call was first read.
type sighting struct {
	// conversation is a number, and position counts its calls from 1.
	conversation, position int32
	// shared says that another conversation has made the very same call.
	shared bool
}

// sightings has a sighting for each call of a file, by its fingerprint. Few are shared, so that is kept apart,
// which makes an entry a third smaller.
type sightings struct {
	places map[uint64]struct{ conversation, position int32 }
	shared map[uint64]bool
}

func (s *sightings) find(key uint64) (sighting, bool) {
	place, seen := s.places[key]
	return sighting{conversation: place.conversation, position: place.position, shared: seen && s.shared[key]}, seen
}

func (s *sightings) add(key uint64, in conversation) {
	if s.places == nil {
		s.places, s.shared = map[uint64]struct{ conversation, position int32 }{}, map[uint64]bool{}
	}
	place, seen := s.places[key]
	if seen && place.conversation != in.number {
		s.shared[key] = true
	}
	place.conversation, place.position = in.number, in.calls
	s.places[key] = place
}

// randomIDLength is the length from which an id is taken to be made by the API, and not by a counter.
const randomIDLength = 20

const trimmedDoubt = "a request seems to repeat calls from a trimmed history, but their ids cannot tell, so they may " +
	"count twice; log the calls with unique ids, or log each conversation once, whole"

// fingerprint stands for a call in a named session. It leaves out spaces, which change when a client writes JSON again.
func fingerprint(named int32, e message.Event) uint64 {
	arguments := make([]byte, 0, 512) // most fit, and then need no memory of their own
	for _, c := range []byte(cmp.Or(e.Value.Str, e.Value.Raw)) {
		if c != ' ' {
			arguments = append(arguments, c)
		}
	}
	name := xxh3.HashStringSeed(e.Tool, xxh3.HashStringSeed(e.ID, uint64(named)))
	return xxh3.HashSeed(arguments, name)
}

// remember notes the call that the current conversation has just made.
func (c *conversations) remember(e message.Event) {
	key := fingerprint(c.now.named, e)
	c.hasBareCalls = c.hasBareCalls || strings.Trim(cmp.Or(e.Value.Str, e.Value.Raw), " ") == ""
	c.seen.add(key, c.now)
	c.latest[c.now.number] = c.now
}

// closeOpening notes that the current conversation is about to make a call.
func (c *conversations) closeOpening() {
	if c.now.calls == 0 && c.opened[c.now.hash] > 0 {
		c.opened[c.now.hash]--
		c.hasOpenings = true
	}
}

func (c *conversations) sightingOf(e message.Event) (sighting, bool) {
	if e.Kind != message.Called {
		return sighting{}, false
	}
	if found, ok := c.seen.find(fingerprint(c.now.named, e)); ok || !c.hasBareCalls {
		return found, ok
	}
	// A streamed call is remembered before its arguments have come.
	return c.seen.find(fingerprint(c.now.named, message.Event{ID: e.ID, Tool: e.Tool}))
}

// rejoin moves to the conversation whose calls the events repeat, if there is one, and returns the events that are new.
func (c *conversations) rejoin(events []message.Event) []message.Event {
	if c.now.calls > 0 && c.now.calls == c.latest[c.now.number].calls {
		return events // the history is whole so far
	}
	position, hash := c.now.calls, c.now.hash
	for _, e := range events {
		if e.Kind != message.Called {
			hash = extend(hash, e)
			continue
		}
		position++
		earlier, seen := c.sightingOf(e)
		movedUp := seen && position < earlier.position
		switch {
		case seen && len(e.ID) >= randomIDLength && !earlier.shared:
			return c.join(earlier.conversation, events)
		case position == 1 && c.opened[hash] > 0:
			return events // the first call of a conversation whose first request was read
		case (movedUp || seen && c.now.named != unnamed) && !earlier.shared && hasOwnIDs(events):
			return c.join(earlier.conversation, events)
		case movedUp && c.hasContinued, seen && position == 1 && c.hasOpenings:
			c.out.Doubt(trimmedDoubt)
			return events
		}
	}
	return events
}

func (c *conversations) join(number int32, events []message.Event) []message.Event {
	c.now = c.latest[number]
	c.now.hash++ // what follows is no longer the hash of any history, and must not pass for one
	return slices.DeleteFunc(events, func(e message.Event) bool {
		if earlier, seen := c.sightingOf(e); seen && earlier.conversation == number {
			return true
		}
		// Some clients clear the arguments of old calls.
		return e.Kind == message.Called && len(e.ID) >= randomIDLength && c.queue.Find(c.callKey(e.ID)) != nil
	})
}

// hasOwnIDs reports whether each call has an id that no other has.
func hasOwnIDs(events []message.Event) bool {
	taken := map[string]bool{"": true}
	for _, e := range events {
		if e.Kind == message.Called {
			if taken[e.ID] {
				return false
			}
			taken[e.ID] = true
		}
	}
	return true
}
