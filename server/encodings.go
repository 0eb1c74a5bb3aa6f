package server

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"
)

var errUnknownEncoding = errors.New("this Content-Encoding cannot be read; use gzip, deflate, zstd or none")

// A decompressor reads one Content-Encoding. None starts a goroutine, so their readers need not be closed.
type decompressor func(io.Reader) (io.Reader, error)

// decompressorOf is nil for a body that is not compressed. That includes a header with a character set, which some
// senders write by mistake.
func decompressorOf(r *http.Request) decompressor {
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "gzip", "x-gzip":
		return func(body io.Reader) (io.Reader, error) { return gzip.NewReader(body) }
	case "deflate", "zlib": // HTTP's deflate is zlib's format, and the collector has both names
		return func(body io.Reader) (io.Reader, error) { return zlib.NewReader(body) }
	case "zstd":
		return func(body io.Reader) (io.Reader, error) {
			return zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBody))
		}
	case "br", "compress", "lz4", "snappy", "x-snappy-framed":
		return func(io.Reader) (io.Reader, error) { return nil, errUnknownEncoding }
	}
	return nil
}
