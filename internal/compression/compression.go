// Package compression reads HTTP bodies that have a Content-Encoding.
package compression

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// ErrUnknown is for a compression that is not supported.
var ErrUnknown = errors.New("this Content-Encoding cannot be read; use gzip, deflate, zstd or none")

// largestWindow bounds the memory that a zstd frame may ask for.
const largestWindow = 32 << 20

// Decoder gives what turns a body into its plain form. It is nil for a body that is not compressed. That includes a
// header with a character set, which some senders write by mistake.
// No reader starts a goroutine, so none needs closing.
func Decoder(header http.Header) (func(io.Reader) io.Reader, error) {
	switch strings.ToLower(strings.Join(header.Values("Content-Encoding"), ",")) {
	case "", "identity", "none", "utf-8", "utf8":
		return nil, nil
	case "gzip", "x-gzip":
		return lazily(func(body io.Reader) (io.Reader, error) { return gzip.NewReader(body) }), nil
	case "deflate", "zlib": // HTTP's deflate is zlib's format, and OpenTelemetry's collector has both names
		return lazily(func(body io.Reader) (io.Reader, error) { return zlib.NewReader(body) }), nil
	case "zstd":
		return lazily(func(body io.Reader) (io.Reader, error) {
			return zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
		}), nil
	}
	return nil, ErrUnknown
}

// lazily opens at the first read, since opening waits for the first bytes, and a stream's may be long in coming.
func lazily(open func(io.Reader) (io.Reader, error)) func(io.Reader) io.Reader {
	return func(body io.Reader) io.Reader {
		return lazyReader(sync.OnceValues(func() (io.Reader, error) { return open(body) }))
	}
}

type lazyReader func() (io.Reader, error)

func (open lazyReader) Read(buffer []byte) (int, error) {
	reader, err := open()
	if err != nil {
		return 0, err
	}
	return reader.Read(buffer)
}
