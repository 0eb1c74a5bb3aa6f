package chats

import (
	"fmt"
	"strings"
)

// sessionNames has each session that the log names once, so that a conversation need only hold a number.
type sessionNames struct {
	list   []string
	places map[string]int32
	// made is the name last made up, for the conversation that began with madeFor.
	made    string
	madeFor uint64
}

// unnamed is the place of the empty name.
const unnamed = 0

func newSessionNames() sessionNames {
	return sessionNames{list: []string{unnamed: ""}, places: map[string]int32{"": unnamed}}
}

func (n *sessionNames) placeOf(name string) int32 {
	place, known := n.places[name]
	if !known {
		name, place = strings.Clone(name), int32(len(n.list))
		n.list = append(n.list, name)
		n.places[name] = place
	}
	return place
}

// of is a conversation's session. That is empty while it has neither a name nor a call.
func (n *sessionNames) of(c conversation) string {
	if c.named != unnamed || c.calls == 0 {
		return n.list[c.named]
	}
	if n.made == "" || n.madeFor != c.began {
		n.made, n.madeFor = fmt.Sprintf("conversation-%016x", c.began), c.began
	}
	return n.made
}
