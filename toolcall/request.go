package toolcall

import (
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
)

var requestField = field[Call]{"user_request", func(c *Call, raw string) error {
	if raw[0] != '"' {
		return errOtherField
	}
	// A message that a client has cut in the middle of an emoji is no reason to lose the call.
	c.UserRequest = strings.ToValidUTF8(jsontree.Unquote(raw), "\uFFFD")
	return nil
}}

// LiftUserRequest moves user_request out of Extra, where releases that did not know the field have stored it.
func (c *Call) LiftUserRequest() {
	if !strings.Contains(string(c.Extra), `"user_request"`) {
		return
	}
	var stored Call
	rest, err := readObject(string(c.Extra), &stored, []field[Call]{requestField})
	if err != nil {
		return
	}
	c.Extra = rest
	if c.UserRequest == "" {
		c.UserRequest = stored.UserRequest
	}
}
