package history

import (
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A saved log starts with one of these. They and the flags below are a stored format.
const (
	listFollows = iota + 1
	overflowed
)

const (
	argumentsCut = 1 << iota
	resultCut
)

var errDamaged = errors.New("the saved calls of a session are damaged")

// Save writes the log for Restore.
func (l *Log) Save() []byte {
	if l.overflowed {
		return record.AppendInts(nil, overflowed)
	}
	const perCall = 48 // four numbers and four lengths
	out := record.AppendInts(make([]byte, 0, l.bytes+perCall*(len(l.calls)+1)), listFollows, int64(len(l.calls)))
	for i := range l.calls {
		c := &l.calls[i]
		var flags int64
		if c.ArgumentsCut {
			flags |= argumentsCut
		}
		if c.ResultCut {
			flags |= resultCut
		}
		out = record.AppendInts(out, flags, c.key, c.Time.Unix(), int64(c.Time.Nanosecond()))
		for _, text := range [...]string{c.Tool, c.Status, string(c.Arguments), string(c.Result)} {
			out = record.AppendText(out, text)
		}
	}
	return out
}

// Restore reads what Save wrote.
func Restore(saved []byte) (*Log, error) {
	in, l := record.NewCursor(saved), new(Log)
	switch in.Int() {
	case overflowed:
		return &Log{overflowed: true}, nil
	case listFollows:
	default:
		return nil, errDamaged
	}
	for left := in.Int(); left > 0 && in.Err() == nil; left-- {
		flags := in.Int()
		c := Call{ArgumentsCut: flags&argumentsCut != 0, ResultCut: flags&resultCut != 0, key: in.Int()}
		seconds, nanoseconds := in.Int(), in.Int()
		c.Time = time.Unix(seconds, nanoseconds).UTC()
		c.Tool, c.Status = interned(in.Text()), interned(in.Text())
		for _, value := range [...]*toolcall.JSON{&c.Arguments, &c.Result} {
			*value = toolcall.JSON(strings.Clone(in.Text()))
			if *value != "" && !gjson.Valid(string(*value)) {
				return nil, errDamaged
			}
		}
		l.calls = append(l.calls, c)
		l.bytes += c.size()
		l.note(&c)
	}
	if in.Err() != nil || in.More() {
		return nil, errDamaged
	}
	return l, nil
}
