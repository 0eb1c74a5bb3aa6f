package traces

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// OTLPProtobuf is OTLP's binary messages, bare or as the collector's file exporter writes them.
var OTLPProtobuf = reader.Format{
	Name:      "otlp-proto",
	Title:     "OpenTelemetry protobuf",
	Recognise: isProtobuf,
	Read:      readProtobuf,
	Remedies:  otlpRemedies,
}

const (
	// The tags of fields 1 and 2, where they hold messages.
	firstField  = 0x0a
	secondField = 0x12
	// The file exporter puts a length before each message. Its first byte is below any tag.
	lengthSize = 4
	// instrumentation_library_spans, which scope_spans replaced.
	oldScopeSpans protowire.Number = 1000
	// No real field is as large, and a sum of such sizes cannot overflow.
	maxFieldSize = 1 << 40
)

// isProtobuf looks for resource_spans, holding a resource or scope_spans.
func isProtobuf(head reader.Head) bool {
	data := []byte(head.Start(32))
	if len(data) > lengthSize && data[0] < firstField && data[lengthSize] == firstField {
		data = data[lengthSize:]
	}
	if len(data) < 4 || data[0] != firstField {
		return false
	}
	_, sizeLength := protowire.ConsumeVarint(data[1:])
	if sizeLength <= 0 || 1+sizeLength >= len(data) {
		return false
	}
	inner := data[1+sizeLength]
	// The first field's tag is also a line feed, so text with empty lines gets this far. It lacks the second's tag.
	return (inner == firstField || inner == secondField) && strings.IndexByte(head.Start(512), secondField) >= 0
}

var errNotOTLP = errors.New("not OTLP protobuf, or cut short")

func readProtobuf(in *reader.Input, out *reader.Sink) error {
	return readForest(in, out, func(f *forest) error { return protobufSpans(in, out, f.add) })
}

// protobufSpans streams down to each span and has pdata decode that, since a whole file may not fit in memory.
func protobufSpans(in *reader.Input, out *reader.Sink, add func(*span)) error {
	p := protoReader{Reader: in.Reader, out: out, add: add}
	for {
		switch next, err := in.Peek(1); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case next[0] < firstField:
			if _, err := in.Discard(lengthSize); err != nil {
				return errNotOTLP
			}
		}
		if err := p.field(0); err != nil {
			return err
		}
	}
}

type protoReader struct {
	*bufio.Reader
	out         *reader.Sink
	add         func(*span)
	read, spans int64
}

// pathToSpans is the field numbers of resource_spans, scope_spans and spans.
var pathToSpans = []protowire.Number{1, 2, 2}

func (p *protoReader) ReadByte() (byte, error) {
	p.read++
	return p.Reader.ReadByte()
}

// field reads one field of a message that lies depth steps along pathToSpans.
func (p *protoReader) field(depth int) error {
	tag, err := binary.ReadUvarint(p)
	size, sizeErr := binary.ReadUvarint(p)
	number, kind := protowire.DecodeTag(tag)
	if err != nil || sizeErr != nil || kind != protowire.BytesType || size > maxFieldSize {
		return errNotOTLP
	}
	end := p.read + int64(size)
	wanted := number == pathToSpans[depth] || depth == 1 && number == oldScopeSpans
	switch {
	case wanted && depth < len(pathToSpans)-1:
		for p.read < end && err == nil {
			err = p.field(depth + 1)
		}
		return cmp.Or(err, p.out.Err())
	case wanted && size <= toolcall.MaxSize:
		data := make([]byte, size)
		_, err = io.ReadFull(p.Reader, data)
		if err == nil {
			p.span(data)
		}
	case wanted:
		p.out.Reject(p.spans+1, reader.ErrTooLarge)
		fallthrough
	default:
		_, err = p.Discard(int(size))
	}
	p.read = end
	if err != nil {
		return errNotOTLP
	}
	return nil
}

// span decodes one span. pdata takes only whole requests, so the span is wrapped in one.
func (p *protoReader) span(data []byte) {
	p.spans++
	for _, number := range slices.Backward(pathToSpans) {
		data = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), data)
	}
	decoded, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(data)
	if err == nil {
		data, err = new(ptrace.JSONMarshaler).MarshalTraces(decoded)
	}
	if err != nil || !reader.IsJSON(string(data)) {
		p.out.Reject(p.spans, errors.New("a span cannot be decoded"))
		return
	}
	otlpSpans(reader.Document{Result: gjson.ParseBytes(data), Line: p.spans}, p.add)
}
