package worker

import "github.com/woulddeny/woulddeny/toolcall/record"

// Work is one message to a partition: sessions to forget, and then calls to decide.
// Serve has a session forgotten and sends it again whole when one of its earlier calls has changed.
type Work struct {
	// ForgetAll also drops what the sessions share.
	ForgetAll bool
	// Forget names sessions by Record.Group.
	Forget []int64
	// Records is a batch of records, each with its place in the stored traffic as Seq.
	Records []byte
}

// allSessions stands in a message for the number of sessions to forget.
const allSessions = -1

// Encode gives the message's body.
func (w *Work) Encode() []byte {
	if w.ForgetAll {
		return append(record.AppendInts(nil, allSessions), w.Records...)
	}
	head := record.AppendInts(nil, int64(len(w.Forget)))
	return append(record.AppendInts(head, w.Forget...), w.Records...)
}

func decodeWork(body []byte) (Work, error) {
	in := record.NewCursor(body)
	count := in.Int()
	work := Work{ForgetAll: count == allSessions}
	for ; count > 0 && in.Err() == nil; count-- {
		work.Forget = append(work.Forget, in.Int())
	}
	work.Records = in.Rest()
	return work, in.Err()
}
