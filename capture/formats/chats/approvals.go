package chats

import (
	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// approvalKey names a call by its request for approval. The answer may come in a request without any history.
func approvalKey(id string) string { return "approval/" + id }

// decide holds a call, lets it go, or blocks it.
func (c *conversations) decide(e message.Event) {
	call := c.queue.Find(approvalKey(e.Approval))
	if e.ID != "" {
		call = c.unanswered(e)
	}
	if call == nil || call.Answered {
		return
	}
	call.Status = e.Status
	if e.ID != "" && e.Approval != "" {
		c.queue.Alias(call, approvalKey(e.Approval))
	}
}

// approved is the call whose request for approval an event carries out, or nil.
func (c *conversations) approved(e message.Event) *reader.Entry {
	if e.Approval == "" || e.Approval == e.ID {
		return nil
	}
	call := c.queue.Find(approvalKey(e.Approval))
	if call != nil {
		release(call)
	}
	return call
}

// release notes that a call no longer waits for approval.
func release(call *reader.Entry) {
	if call.Status == toolcall.StatusHeld {
		call.Status = ""
	}
}
