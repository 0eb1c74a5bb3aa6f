package receiver

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/woulddeny/woulddeny/capture/formats/traces"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

type destination func(format string) (record.Source, error)

func (d destination) AcceptSpans(_ context.Context, _ io.Reader, format string) (record.Source, error) {
	return d(format)
}

func TestAnExporterIsToldWhatWasRejected(t *testing.T) {
	otlp := NewOTLP(destination(func(format string) (record.Source, error) {
		var source record.Source
		source.Reject(1, errors.New("bad "+format))
		return source, nil
	}))
	for contentType, want := range map[string]string{
		"application/json":       `"errorMessage":"bad otlp"`,
		"application/x-protobuf": "bad otlp-proto",
	} {
		answer := httptest.NewRecorder()
		testkit.OK(t, otlp.AnswerHTTP(t.Context(), answer, contentType, nil))
		if answer.Header().Get("Content-Type") != contentType || !strings.Contains(answer.Body.String(), want) {
			t.Errorf("%s: %v %q", contentType, answer.Header(), answer.Body)
		}
	}
}

// overGRPC is the client of a receiver whose destination always gives this error.
func overGRPC(t *testing.T, failure error) ptraceotlp.GRPCClient {
	server := NewOTLP(destination(func(string) (record.Source, error) {
		return record.Source{}, failure
	})).GRPC(1 << 20)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	testkit.OK(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return ptraceotlp.NewGRPCClient(conn)
}

func TestAnExporterIsAskedToRetryOnlyWhatCanBeStoredLater(t *testing.T) {
	for failure, want := range map[error]codes.Code{
		errors.New("the stream is away"): codes.Unavailable,
		traces.ErrMalformed:              codes.InvalidArgument,
	} {
		_, err := overGRPC(t, failure).Export(t.Context(), ptraceotlp.NewExportRequest())
		if got := status.Convert(err); got.Code() != want || got.Message() != failure.Error() {
			t.Error(err)
		}
	}
}

func TestGRPCRequestsMayBeCompressed(t *testing.T) {
	client := overGRPC(t, nil)
	for _, compressor := range []string{"gzip", "deflate", "zstd"} {
		for size, want := range map[int]codes.Code{10: codes.OK, 2 << 20: codes.ResourceExhausted} {
			request := ptraceotlp.NewExportRequest()
			request.Traces().ResourceSpans().AppendEmpty().SetSchemaUrl(strings.Repeat("x", size))
			if _, err := client.Export(t.Context(), request, grpc.UseCompressor(compressor)); status.Code(err) != want {
				t.Errorf("%d bytes with %s: %v", size, compressor, err)
			}
		}
	}
}

func TestARefusalIsAStatusInTheRequestsEncoding(t *testing.T) {
	for contentType, unmarshal := range map[string]func([]byte, proto.Message) error{
		"application/json":       protojson.Unmarshal,
		"application/x-protobuf": proto.Unmarshal,
	} {
		answer := httptest.NewRecorder()
		NewOTLP(nil).FailHTTP(answer, contentType, 400, errors.New("bad \xff"))
		got := status.New(codes.OK, "").Proto()
		testkit.OK(t, unmarshal(answer.Body.Bytes(), got))
		if answer.Code != 400 || answer.Header().Get("Content-Type") != contentType || got.GetMessage() != "bad ?" {
			t.Errorf("%s: %d %v %v", contentType, answer.Code, answer.Header(), got)
		}
	}
}
