package traces

import (
	"cmp"
	"math"
	"time"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// An encoding turns a span's call into a text for decodeCall.
type encoding func(toolcall.Call) (string, error)

// callRecord is the encoding of calls that outlast the process.
func callRecord(call toolcall.Call) (string, error) {
	text, err := call.MarshalJSON()
	return string(text), err
}

// packedMark starts a text that is no call record.
const packedMark = 0

var noDuration = -1.0

// packCall is the encoding of calls that wait in a temporary file. An ordinary one needs no parsing when it comes back.
// It has the fields that a span's call can have.
func packCall(call toolcall.Call) (string, error) {
	withoutSpan := call
	withoutSpan.Extra = ""
	c, ok := reader.AsParsed(withoutSpan)
	if !ok || c.Time.IsZero() {
		return callRecord(call)
	}
	out := append(make([]byte, 0, 512+len(c.Arguments)+len(c.Result)), packedMark)
	out = record.AppendInts(out, c.Time.UnixNano(), int64(math.Float64bits(*cmp.Or(c.DurationMS, &noDuration))))
	for _, text := range [...]string{
		c.ID, c.Session, c.Server, c.Principal, c.Tool, c.Status,
		string(c.Arguments), string(c.Result), string(call.Extra),
	} {
		out = record.AppendText(out, text)
	}
	return string(out), nil
}

func decodeCall(text string) (c toolcall.Call, _ error) {
	if text == "" || text[0] != packedMark {
		return toolcall.Parse(text)
	}
	in := record.NewCursor([]byte(text[1:]))
	c.Time = time.Unix(0, in.Int()).UTC()
	if duration := math.Float64frombits(uint64(in.Int())); duration != noDuration {
		c.DurationMS = &duration
	}
	c.ID, c.Session, c.Server = in.Text(), in.Text(), in.Text()
	c.Principal, c.Tool, c.Status = in.Text(), in.Text(), in.Text()
	c.Arguments, c.Result, c.Extra = toolcall.JSON(in.Text()), toolcall.JSON(in.Text()), toolcall.JSON(in.Text())
	return c, in.Err()
}
