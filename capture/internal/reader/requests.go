package reader

import (
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	// longestRequest keeps a call's record well within its limit. No person types as much.
	longestRequest = 1 << 20
	// requestCapacity is how many bytes of requests wait for calls, which most conversations never make.
	requestCapacity = 16 << 20
)

// JoinRequests is what a person has written once they have added a message. Past the limit, whole messages give way,
// since a part of a value would vouch for another one.
func JoinRequests(earlier, later string) string {
	const between = "\n\n"
	switch {
	case later == "" || len(later) > longestRequest:
		return earlier
	case earlier == "" || earlier == later || len(earlier)+len(later) > longestRequest:
		return later
	}
	return earlier + between + later
}

// Requests holds what people have written until their sessions make a call. The zero value is ready.
type Requests struct {
	// When recent is full it takes the place of older, so only the requests that have waited longest are lost.
	recent, older map[string]string
	size          int
	// heard has the hashed ids of messages, which a resumed session may write again.
	heard map[uint64]struct{}
}

// Hear adds a message to a session's request. The id may be empty.
func (r *Requests) Hear(session, id, words string) {
	if words == "" || id != "" && r.wasHeard(session, id) {
		return
	}
	words = JoinRequests(r.Take(session), words)
	if r.recent == nil || r.size > requestCapacity {
		r.recent, r.older, r.size = map[string]string{}, r.recent, 0
	}
	r.recent[strings.Clone(session)] = strings.Clone(words)
	r.size += len(words)
}

func (r *Requests) wasHeard(session, id string) bool {
	if r.heard == nil {
		r.heard = map[uint64]struct{}{}
	}
	key := xxh3.HashStringSeed(id, xxh3.HashString(session))
	_, heard := r.heard[key]
	r.heard[key] = struct{}{}
	return heard
}

// Take gives a session's request to the call that follows it.
func (r *Requests) Take(session string) string {
	if words, found := r.recent[session]; found {
		delete(r.recent, session)
		r.size -= len(words)
		return words
	}
	words := r.older[session]
	delete(r.older, session)
	return words
}
