package origin

import (
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// These flags are a stored format.
const (
	isFull = 1 << iota
	isLost
)

var errDamaged = errors.New("the saved origins of a session are damaged")

// AppendTo writes the ledger for Read.
func (l *Ledger) AppendTo(out []byte) []byte {
	var flags int64
	if l.full {
		flags |= isFull
	}
	if l.lost {
		flags |= isLost
	}
	out = record.AppendInts(out, flags, int64(l.calls), l.latest.Unix(), int64(len(l.running)))
	for _, r := range l.running {
		out = record.AppendInts(out, int64(r.key), int64(r.call))
	}
	out = record.AppendInts(out, int64(len(l.missing)))
	for _, tool := range l.missing {
		out = record.AppendText(out, tool)
	}
	out = record.AppendInts(out, int64(len(l.entries)))
	for _, e := range l.entries {
		out = record.AppendInts(out, int64(e.source), int64(e.call))
		out = record.AppendText(record.AppendText(out, e.tool), e.text)
	}
	return out
}

// Read takes a ledger off the front of a cursor.
func Read(in *record.Cursor) (*Ledger, error) {
	flags := in.Int()
	l := &Ledger{full: flags&isFull != 0, lost: flags&isLost != 0, calls: int(in.Int())}
	l.latest = time.Unix(in.Int(), 0).UTC()
	for left := in.Int(); left > 0 && in.Err() == nil; left-- {
		l.running = append(l.running, running{uint64(in.Int()), int(in.Int())})
	}
	for left := in.Int(); left > 0 && in.Err() == nil; left-- {
		l.missing = append(l.missing, strings.Clone(in.Text()))
	}
	for left := in.Int(); left > 0 && in.Err() == nil; left-- {
		e := entry{source: source(in.Int()), call: int(in.Int())}
		e.tool, e.text = strings.Clone(in.Text()), strings.Clone(in.Text())
		isJSON := e.source == person || !jsontree.Deeper(e.text, toolcall.MaxDepth) && gjson.Valid(e.text)
		if !isJSON || !l.add(e, MostBytes) {
			return nil, errDamaged
		}
	}
	if in.Err() != nil {
		return nil, errDamaged
	}
	return l, nil
}
