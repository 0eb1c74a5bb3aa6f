package receiver

import (
	"compress/zlib"
	"io"

	"github.com/klauspost/compress/zstd"
	grpcencoding "google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // the collector compresses by default
)

// gRPC knows compressors only through its registry. It limits the size of what they give.
func init() {
	grpcencoding.RegisterCompressor(deflateCompressor{})
	grpcencoding.RegisterCompressor(zstdCompressor{})
}

// deflateCompressor serves the SDKs that are built on gRPC's C core, such as Python's.
type deflateCompressor struct{}

func (deflateCompressor) Name() string { return "deflate" }

func (deflateCompressor) Compress(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriter(w), nil }

func (deflateCompressor) Decompress(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }

type zstdCompressor struct{}

// zstdWindow bounds the memory that a sender can make a decoder take.
const zstdWindow = 32 << 20

func (zstdCompressor) Name() string { return "zstd" }

// Compress is for answers, which are a few bytes.
func (zstdCompressor) Compress(w io.Writer) (io.WriteCloser, error) {
	return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstd.MinWindowSize),
		zstd.WithEncoderLevel(zstd.SpeedFastest))
}

// Decompress starts no goroutine, so its reader need not be closed.
func (zstdCompressor) Decompress(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
}
