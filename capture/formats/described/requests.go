package described

import (
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
)

// A request says where an object has a message in the user's role.
type request struct {
	// id tells a message that is written again.
	id path
	// content is a text or a list of parts.
	content path
}

// readRequest keeps the person's words for the session's next call. A session without an id has no name yet.
func (r *reading) readRequest(req *request, object gjson.Result, here scope) {
	if !here.ledByAgent {
		r.queue.Requests.Hear(here.session, req.id.text(object), message.Request(here.attach(req.content.in(object))))
	}
}
