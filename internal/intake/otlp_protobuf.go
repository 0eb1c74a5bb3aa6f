package intake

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

	"github.com/woulddeny/woulddeny/toolcall"
)

// isProtobuf looks for resource_spans, holding a resource or scope_spans.
// The collector's file exporter puts a four-byte length before each message.
func isProtobuf(head string, _ Options) bool {
	data := []byte(head[:min(len(head), 32)])
	if len(data) > 4 && data[0] < 0x0a && data[4] == 0x0a {
		data = data[4:]
	}
	if len(data) < 4 || data[0] != 0x0a {
		return false
	}
	_, n := protowire.ConsumeVarint(data[1:])
	binary := strings.ContainsFunc(head[:min(len(head), 512)], func(r rune) bool { return r == 0x12 })
	return n > 0 && 1+n < len(data) && (data[1+n] == 0x0a || data[1+n] == 0x12) && binary
}

var errNotOTLP = errors.New("not OTLP protobuf, or cut short")

// readProtobuf streams down to each span and has pdata decode that, since a whole file may not fit in memory.
func readProtobuf(in *input, out *sink) error {
	return readSpans(in, out, func(add func(*span)) error {
		p := protoReader{Reader: in.Reader, out: out, add: add}
		for {
			switch next, err := in.Peek(1); {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			case next[0] < 0x0a:
				if _, err := in.Discard(4); err != nil {
					return errNotOTLP
				}
			}
			if err := p.field(0); err != nil {
				return err
			}
		}
	})
}

type protoReader struct {
	*bufio.Reader
	out         *sink
	add         func(*span)
	read, spans int64
}

// pathToSpans is the field numbers of resource_spans, scope_spans and spans.
var pathToSpans = []protowire.Number{1, 2, 2}

func (p *protoReader) ReadByte() (byte, error) {
	p.read++
	return p.Reader.ReadByte()
}

func (p *protoReader) field(depth int) error {
	tag, err := binary.ReadUvarint(p)
	size, sizeErr := binary.ReadUvarint(p)
	number, kind := protowire.DecodeTag(tag)
	if err != nil || sizeErr != nil || kind != protowire.BytesType || size > 1<<40 {
		return errNotOTLP
	}
	end := p.read + int64(size)
	wanted := number == pathToSpans[depth] || depth == 1 && number == 1000 // instrumentation_library_spans
	switch {
	case wanted && depth < len(pathToSpans)-1:
		for p.read < end && err == nil {
			err = p.field(depth + 1)
		}
		return cmp.Or(err, p.out.ctx.Err())
	case wanted && size <= toolcall.MaxSize:
		data := make([]byte, size)
		if _, err = io.ReadFull(p.Reader, data); err == nil {
			p.span(data)
		}
	case wanted:
		p.out.reject(p.spans+1, errTooLarge)
		fallthrough
	default:
		_, err = p.Discard(int(size))
	}
	if p.read = end; err != nil {
		return errNotOTLP
	}
	return nil
}

func (p *protoReader) span(data []byte) {
	p.spans++
	for _, number := range slices.Backward(pathToSpans) {
		data = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), data)
	}
	decoded, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(data)
	if err == nil {
		data, err = new(ptrace.JSONMarshaler).MarshalTraces(decoded)
	}
	if err != nil || checkJSON(string(data)) != nil {
		p.out.reject(p.spans, errors.New("a span cannot be decoded"))
		return
	}
	otlpSpans(document{Result: gjson.ParseBytes(data), line: p.spans}, p.add)
}
