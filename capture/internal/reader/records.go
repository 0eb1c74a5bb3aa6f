package reader

import (
	"cmp"
	"errors"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// A parsedRecord is the text of a call record, and the call as a rule may take it.
type parsedRecord struct {
	line int64
	text string
	call toolcall.Call
	// turns are added once the call has been checked, since most calls without Extra fields take a shortcut there.
	turns toolcall.Turns
	err   error
}

func (p *parsedRecord) parse() {
	if p.err != nil {
		return
	}
	p.call, p.err = toolcall.Parse(p.text)
	if p.err == nil {
		keepKnown(&p.call)
	}
}

var errInvalidPart = errors.New("its arguments or result are not valid JSON")

// check is parse for a call that a reader has put together.
func (p *parsedRecord) check() {
	request := p.call.UserRequest // it must not put the call past a limit
	p.call.UserRequest = ""
	p.checkCall()
	p.call.UserRequest = strings.ToValidUTF8(request, "\uFFFD")
	p.call.AddTurns(p.turns)
}

func (p *parsedRecord) checkCall() {
	parsed, ok := AsParsed(p.call)
	if !ok {
		parsed, ok = withPayloadsApart(p.call)
	}
	if ok {
		p.call = parsed
		keepKnown(&p.call)
		return
	}
	text, err := p.call.MarshalJSON()
	if err != nil {
		p.err = errInvalidPart
		return
	}
	p.text = string(text)
	p.parse()
}

// Records reads each JSON value of a file as a call record: its lines, the items of its list, or values that each
// take several lines.
func (in *Input) Records(out *Sink) error {
	records := newAhead(out, (*parsedRecord).parse, out.takeRecord)
	readErr := in.values(taker{
		text: func(line int64, text string) error {
			return records.addFrom(in, parsedRecord{line: line, text: text}, len(text))
		},
		tooLarge: func(line int64) {
			_ = records.add(parsedRecord{line: line, err: ErrTooLarge}, 0) // an error comes up again
		},
	})
	return cmp.Or(records.catchUp(), readErr)
}

// Record takes the text of one call record.
func (s *Sink) Record(line int64, text string) error {
	record := parsedRecord{line: line, text: text}
	record.parse()
	return s.takeRecord(&record)
}

func (s *Sink) takeRecord(p *parsedRecord) error {
	if p.err == nil {
		return s.acceptKnown(p.line, &p.call)
	}
	if count, ok := Dropped(p.text); ok {
		s.Source.Dropped += count
	} else if reason, ok := doubtIn(p.text); ok {
		s.Doubt(reason)
	} else if objects := runTogether(p.text); objects != nil {
		for _, text := range objects {
			if err := s.Record(p.line, text); err != nil {
				return err
			}
		}
	} else {
		s.Reject(p.line, p.err)
	}
	return nil
}
