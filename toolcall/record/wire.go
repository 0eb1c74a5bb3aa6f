package record

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"time"
	"unsafe"

	"github.com/woulddeny/woulddeny/toolcall"
)

// A batch is records back to back. Each is fixed 8-byte numbers and texts
// prefixed with their length, so that reading one copies nothing.

// The flags above the four bits of TaskSuccess and Handoff. A record that has none of them is written, and so digested,
// as it was before they existed.
const (
	sampledFlag = 1 << 4
	// Each of these says that one more text ends the record.
	cwdFlag     = 1 << 5
	notKeptFlag = 1 << 6
	requestFlag = 1 << 7
)

// Append adds the record to a batch.
func (r *Record) Append(batch []byte) []byte {
	return r.appendContent(appendTexts(AppendInts(batch, r.Slot, r.Digest, r.Seq, r.Line), r.Source))
}

func (r *Record) appendContent(out []byte) []byte {
	micros := int64(math.MinInt64)
	if !r.Time.IsZero() {
		micros = r.Time.UnixMicro()
	}
	flags := flagBits(r.TaskSuccess)<<2 | flagBits(r.Handoff)
	if r.Sampled {
		flags |= sampledFlag
	}
	if r.Cwd != "" {
		flags |= cwdFlag
	}
	if r.Fingerprints != "" {
		flags |= notKeptFlag
	}
	if r.UserRequest != "" {
		flags |= requestFlag
	}
	out = AppendInts(out, r.Key, micros, amountBits(r.DurationMS), amountBits(r.CostUSD), flags)
	out = appendTexts(out,
		r.ID, r.Session, r.Agent, r.Server, r.Principal, r.Tool, string(r.Arguments), string(r.Result),
		r.Status, r.Label, string(r.Extra), ToJSON(r.Protocol), ToJSON(r.Live))
	if r.Cwd != "" {
		out = AppendText(out, r.Cwd)
	}
	if r.Fingerprints != "" {
		out = AppendText(out, r.Fingerprints)
	}
	if r.UserRequest != "" {
		out = AppendText(out, r.UserRequest)
	}
	return out
}

// Decode reads a batch, which must not change afterwards.
func Decode(batch []byte) ([]Record, error) {
	const typicalSize, mostExpected = 400, 1024
	return AppendDecoded(make([]Record, 0, min(len(batch)/typicalSize+1, mostExpected)), batch)
}

// AppendDecoded is Decode that adds to a list.
func AppendDecoded(records []Record, batch []byte) ([]Record, error) {
	in := NewCursor(batch)
	for in.More() {
		records = append(records, Record{})
		r := &records[len(records)-1]
		r.Slot, r.Digest, r.Seq, r.Line, r.Source, r.Key = in.Int(), in.Int(), in.Int(), in.Int(), in.Text(), in.Int()
		if micros := in.Int(); micros != math.MinInt64 {
			r.Time = time.UnixMicro(micros).UTC()
		}
		r.DurationMS, r.CostUSD = amountOf(in.Int()), amountOf(in.Int())
		flags := in.Int()
		r.TaskSuccess, r.Handoff = flagOf(flags>>2&3), flagOf(flags&3)
		r.ID, r.Session, r.Agent = in.Text(), in.Text(), in.Text()
		r.Server, r.Principal, r.Tool = in.Text(), in.Text(), in.Text()
		r.Arguments, r.Result = toolcall.JSON(in.Text()), toolcall.JSON(in.Text())
		r.Status, r.Label, r.Extra = in.Text(), in.Text(), toolcall.JSON(in.Text())
		r.Protocol, r.Live = FromJSON[toolcall.Protocol](in.Text()), FromJSON[toolcall.Live](in.Text())
		r.Sampled = flags&sampledFlag != 0
		if flags&cwdFlag != 0 {
			r.Cwd = in.Text()
		}
		if flags&notKeptFlag != 0 {
			r.Fingerprints = in.Text()
		}
		if flags&requestFlag != 0 {
			r.UserRequest = in.Text()
		}
		r.LiftUserRequest()
	}
	return records, in.Err()
}

// ToJSON writes an optional part of a record; nil is the empty string.
func ToJSON[T any, P interface {
	*T
	json.Marshaler
}](part P) string {
	if part == nil {
		return ""
	}
	data, _ := part.MarshalJSON() // these types hold nothing that JSON cannot
	return string(data)
}

// FromJSON reads what ToJSON wrote.
func FromJSON[T any, P interface {
	*T
	json.Unmarshaler
}](text string) P {
	if text == "" {
		return nil
	}
	part := P(new(T))
	_ = part.UnmarshalJSON([]byte(text)) // validated when the record was first read
	return part
}

func amountBits(amount *float64) int64 {
	if amount == nil {
		return -1
	}
	return int64(math.Float64bits(*amount))
}

func amountOf(bits int64) *float64 {
	if bits == -1 {
		return nil
	}
	return new(math.Float64frombits(uint64(bits)))
}

// flagBits gives two bits: whether the flag is known, and its value.
func flagBits(flag *bool) int64 {
	switch {
	case flag == nil:
		return 0
	case *flag:
		return 3
	}
	return 2
}

func flagOf(bits int64) *bool {
	if bits == 0 {
		return nil
	}
	return new(bits == 3)
}

// AppendInts adds numbers for Cursor.Int.
func AppendInts(out []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		out = binary.LittleEndian.AppendUint64(out, uint64(n))
	}
	return out
}

// AppendText adds a text for Cursor.Text.
func AppendText(out []byte, text string) []byte {
	return append(binary.LittleEndian.AppendUint32(out, uint32(len(text))), text...)
}

func appendTexts(out []byte, texts ...string) []byte {
	for _, text := range texts {
		out = AppendText(out, text)
	}
	return out
}

// Cursor reads a batch. Past its end it gives zeros, and Err says so.
type Cursor struct {
	rest []byte
	torn bool
}

// NewCursor starts at the beginning of a batch.
func NewCursor(batch []byte) *Cursor { return &Cursor{rest: batch} }

// More reports whether anything is left.
func (c *Cursor) More() bool { return len(c.rest) > 0 }

// Rest is what is left.
func (c *Cursor) Rest() []byte { return c.rest }

// Err reports whether the batch ended in the middle of a value.
func (c *Cursor) Err() error {
	if c.torn {
		return errors.New("a batch on the stream is cut short")
	}
	return nil
}

func (c *Cursor) take(n int) []byte {
	if n > len(c.rest) {
		c.rest, c.torn = nil, true
		return make([]byte, 8)
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

// Int reads a number.
func (c *Cursor) Int() int64 { return int64(binary.LittleEndian.Uint64(c.take(8))) }

// Text reads a text, which shares the batch's memory.
func (c *Cursor) Text() string {
	text := c.take(int(binary.LittleEndian.Uint32(c.take(4))))
	return unsafe.String(unsafe.SliceData(text), len(text))
}
