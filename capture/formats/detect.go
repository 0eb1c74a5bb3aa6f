package formats

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/formats/traces"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/table"
)

var toolWords = regexp.MustCompile(`(?i)tool|function|\b(arguments|args)\b`)

// Read reads a file in the named format or, without a name, in the one that its start tells.
// For a file in none of them it returns a [reader.UnknownFormatError].
func Read(name string, in *reader.Input, out *reader.Sink) error {
	head := in.Head()
	if strings.TrimSpace(head.Text) == "" && len(head.Text) < in.Size() {
		_, err := io.Copy(io.Discard, in) // an empty start may be a failed read
		return err
	}
	format, ok := choose(name, head)
	if !ok {
		return reader.UnknownFormatError{LooksLike: describe(head), MentionsTools: toolWords.MatchString(head.Text)}
	}
	out.Source.Format = format.Name
	if slices.Contains(readEveryRecord, format.Name) {
		return format.Read(in, out)
	}
	return readWatched(format, head, in, out)
}

// Recognised reports whether a file that starts this way is in one of the formats.
func Recognised(head reader.Head) bool {
	_, ok := choose("", head)
	return ok
}

func choose(name string, head reader.Head) (reader.Format, bool) {
	if name == traces.OTLP.Name && !head.IsJSON() {
		return traces.OTLPProtobuf, true
	}
	if name != "" {
		return named(name)
	}
	for _, format := range all {
		if format.Recognise(head) {
			return format, true
		}
	}
	return reader.Format{}, false
}

// unreadKinds are the first bytes of files that may hold traffic, and what to do about them.
var unreadKinds = map[string]string{
	"\xfd7zXZ\x00":        "a file compressed with xz; decompress it",
	"\x04\x22\x4d\x18":    "a file compressed with lz4; decompress it",
	"7z\xbc\xaf\x27\x1c":  "a 7z archive; unpack it",
	"Rar!\x1a\x07":        "a RAR archive; unpack it",
	"\xd0\xcf\x11\xe0":    "an Excel 97 workbook; save it as CSV",
	"SQLite format 3\x00": "an SQLite database; export its calls as CSV or JSON",
	"ARROW1":              "an Arrow table; export it as Parquet",
	"Obj\x01":             "an Avro file; export it as Parquet or JSON",
	LFSPointer:            "a Git LFS pointer; fetch the file with git lfs pull",
}

// LFSPointer starts the text that Git leaves in place of a large file.
const LFSPointer = "version https://git-lfs."

// IsMedia reports whether a file is a picture, a recording, a font or a PDF.
func IsMedia(head reader.Head) bool {
	const sniffed = 512
	start := head.Start(sniffed)
	kind := http.DetectContentType([]byte(start))
	family, _, _ := strings.Cut(kind, "/")
	// Some signatures are just letters, such as BM, with which a text may start too.
	isText := utf8.ValidString(start) && !strings.ContainsRune(start, 0)
	return kind == "application/pdf" || !isText && slices.Contains([]string{"image", "audio", "video", "font"}, family)
}

// describe says what a file in none of the formats looks like.
func describe(head reader.Head) string {
	const tarMarkAt, mostKeys = 257, 8
	text := head.Text
	wholeLines := text[:max(0, strings.LastIndexByte(text, '\n'))]
	for magic, kind := range unreadKinds {
		if strings.HasPrefix(text, magic) {
			return kind
		}
	}
	switch {
	case IsMedia(head):
		return "a picture, a recording or a PDF"
	case strings.HasPrefix(text, "PK\x03\x04"):
		return "a zip archive or an Excel workbook; unpack it, or save it as CSV"
	case len(text) > tarMarkAt && strings.HasPrefix(text[tarMarkAt:], "ustar"):
		return "a tar archive; unpack it"
	case strings.ContainsRune(text, 0) || !utf8.ValidString(wholeLines):
		return "binary data, or text that is not UTF-8; decompress it, or save it as UTF-8"
	case head.IsJSON() && len(firstKeys(text)) == 0:
		return "JSON that does not start with an object"
	case head.IsJSON():
		return "JSON with the keys " + mask.Default().Text(human.List(firstKeys(text), mostKeys))
	}
	if found, ok := table.FindHeader(text, func(columns []string) bool { return len(columns) > 1 }); ok {
		return fmt.Sprintf("a table of %d columns, none of them named tool", len(found.Columns))
	}
	return "plain text"
}

// firstKeys lists the keys of the first object in text, which may be the first item of a list.
func firstKeys(text string) (keys []string) {
	first := gjson.Parse(text[strings.IndexAny(text, "{["):])
	if first.IsArray() {
		first = first.Get("0")
	}
	if !first.IsObject() {
		return nil
	}
	first.ForEach(func(key, _ gjson.Result) bool {
		keys = append(keys, key.Str)
		return true
	})
	return keys
}
