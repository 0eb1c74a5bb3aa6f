package files

import (
	"bufio"
	"compress/bzip2"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	gzipMagic   = "\x1f\x8b"
	zstdMagic   = "\x28\xb5\x2f\xfd"
	snappyMagic = "\xff\x06\x00\x00"
	// pzstd starts a file with a frame that decoders skip.
	pzstdMagic = "\x50\x2a\x4d\x18"
	// A file states how much memory it needs, so that must be bounded.
	maxZstdWindow = 256 << 20
	longestMagic  = 10
)

// bzip2Magic takes in the mark of a first block or of the end, since a text may start with BZh.
var bzip2Magic = regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)

// decompress goes by a file's first bytes, not by its name.
func decompress(r *bufio.Reader) (io.ReadCloser, error) {
	start, _ := r.Peek(longestMagic) // an error comes up again when the file is read
	startsWith := func(magic string) bool { return strings.HasPrefix(string(start), magic) }
	switch {
	case startsWith(gzipMagic):
		return gzip.NewReader(r)
	case startsWith(zstdMagic), startsWith(pzstdMagic):
		decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case bzip2Magic.Match(start):
		return io.NopCloser(bzip2.NewReader(r)), nil
	case startsWith(snappyMagic):
		return io.NopCloser(s2.NewReader(r)), nil
	case startsWith("x\x01"), startsWith("x\x9c"):
		return zlib.NewReader(r)
	}
	return io.NopCloser(r), nil
}
