// Package receiver answers OpenTelemetry exporters, over HTTP and over gRPC.
package receiver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/woulddeny/woulddeny/capture/formats/traces"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A Destination keeps the spans of requests.
type Destination interface {
	// AcceptSpans takes a request in the named format. If it returns no error, the spans are stored.
	AcceptSpans(ctx context.Context, body io.Reader, format string) (record.Source, error)
}

// An encoding is one way of writing OTLP's messages.
type encoding struct {
	format, mediaType string
	marshal           func(ptraceotlp.ExportResponse) ([]byte, error)
	marshalStatus     func(proto.Message) ([]byte, error)
}

var (
	asProtobuf = encoding{
		format: "otlp-proto", mediaType: "application/x-protobuf",
		marshal: ptraceotlp.ExportResponse.MarshalProto, marshalStatus: proto.Marshal,
	}
	asJSON = encoding{
		format: "otlp", mediaType: "application/json",
		marshal: ptraceotlp.ExportResponse.MarshalJSON, marshalStatus: protojson.Marshal,
	}
)

func encodingOf(contentType string) encoding {
	if strings.Contains(strings.ToLower(contentType), "json") {
		return asJSON
	}
	return asProtobuf
}

// OTLP receives traces.
type OTLP struct {
	to Destination
}

// NewOTLP makes a receiver. It acknowledges a request only after the destination has accepted it.
func NewOTLP(to Destination) *OTLP { return &OTLP{to: to} }

// AnswerHTTP answers an OTLP/HTTP request. The server has read and decompressed its body, within the limits that hold
// for all of its senders. After an error nothing has been written, and the server calls FailHTTP.
func (o *OTLP) AnswerHTTP(ctx context.Context, w http.ResponseWriter, contentType string, body []byte) error {
	encoding := encodingOf(contentType)
	response, err := o.accept(ctx, body, encoding)
	if err != nil {
		return err
	}
	answer, err := encoding.marshal(response)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", encoding.mediaType)
	_, _ = w.Write(answer) // a sender that has gone will send again
	return nil
}

// FailHTTP refuses an OTLP/HTTP request as the protocol asks: with a Status message in the request's own encoding.
func (o *OTLP) FailHTTP(w http.ResponseWriter, contentType string, httpStatus int, reason error) {
	code := codes.InvalidArgument
	if httpStatus >= http.StatusInternalServerError {
		code = codes.Unavailable
	}
	encoding := encodingOf(contentType)
	message := strings.ToValidUTF8(reason.Error(), "?")
	answer, _ := encoding.marshalStatus(status.New(code, message).Proto()) // only invalid text could fail
	w.Header().Set("Content-Type", encoding.mediaType)
	w.WriteHeader(httpStatus)
	_, _ = w.Write(answer)
}

// GRPC is the trace service, for requests of at most maxBytes.
func (o *OTLP) GRPC(maxBytes int) *grpc.Server {
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxBytes))
	ptraceotlp.RegisterGRPCServer(server, &traceService{receiver: o})
	return server
}

func (o *OTLP) accept(ctx context.Context, body []byte, encoding encoding) (ptraceotlp.ExportResponse, error) {
	response := ptraceotlp.NewExportResponse()
	source, err := o.to.AcceptSpans(ctx, bytes.NewReader(body), encoding.format)
	if source.Rejected > 0 {
		response.PartialSuccess().SetRejectedSpans(source.Rejected)
		response.PartialSuccess().SetErrorMessage(source.Rejects[0].Reason)
	}
	return response, err
}

type traceService struct {
	ptraceotlp.UnimplementedGRPCServer
	receiver *OTLP
}

// Export fails with Unavailable, which tells an exporter to try again, unless that would be no use.
func (t *traceService) Export(
	ctx context.Context, request ptraceotlp.ExportRequest,
) (ptraceotlp.ExportResponse, error) {
	body, err := request.MarshalProto()
	if err != nil {
		return ptraceotlp.ExportResponse{}, status.Error(codes.Unavailable, err.Error())
	}
	response, err := t.receiver.accept(ctx, body, asProtobuf)
	if errors.Is(err, traces.ErrMalformed) {
		return response, status.Error(codes.InvalidArgument, err.Error())
	}
	if err != nil {
		return response, status.Error(codes.Unavailable, err.Error())
	}
	return response, nil
}
