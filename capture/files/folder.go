package files

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// What a file's extension says of it, where its content does not tell.
var (
	trafficExtensions = strings.Fields(`.jsonl .ndjson .parquet .pb .binpb .xlsx .xls .ods .eval
		.gz .tgz .zst .zip .xz .lzma .lz4 .lz .br .bz2 .7z .rar .tar .gpg .age .enc`)
	documentExtensions = strings.Fields(`.md .markdown .mdx .rst .adoc .html .htm .svg .docx .pptx .odt .rtf
		.heic .avif .tif .tiff .mov .py .pyc .js .mjs .ts .go .sh .sql .css .toml .rego .cel .lock`)
	documentName = regexp.MustCompile(
		`^((readme|license|licence|notice|changelog)(\.txt)?|thumbs\.db|woulddeny\.duckdb.*|.*\.ipynb)$`)
)

var (
	// severalObjects finds a list of objects, or lines of them. Under any names, those may be calls.
	severalObjects = regexp.MustCompile(`\[\s*\{|\}\s*\n\{`)
	// labelsHeader starts a table of labels, which is often kept beside the traffic that it labels.
	labelsHeader = regexp.MustCompile(`(?i)^[^\n]*\blabel\b`)
)

// readInFolder reads a file that the user did not name. It skips one that is no traffic, such as a README.
func readInFolder(path, format string, in *reader.Input, out *reader.Sink) error {
	head := in.Head()
	// A README may show a call or list tools in a table, so it must not be offered to the formats.
	if isDocument(path, head) {
		out.Source.Skipped = "a document, a picture or a program"
		return nil
	}
	err := formats.Read(format, in, out)
	unknown, isUnknown := errors.AsType[reader.UnknownFormatError](err)
	if !isUnknown || mayHoldTraffic(path, head, unknown) {
		return err
	}
	if hasCalls, readErr := formats.ShowsCalls(out.Context(), in); readErr != nil {
		return readErr
	} else if hasCalls {
		return err
	}
	out.Source.Skipped = unknown.LooksLike
	return nil
}

// extension leaves out the number or date in which a rotated log's name ends.
func extension(path string) string {
	name := strings.ToLower(filepath.Base(path))
	if last := filepath.Ext(name); slices.Contains(trafficExtensions, last) {
		return last // it may end in a digit
	}
	return filepath.Ext(strings.TrimRight(name, ".-_0123456789"))
}

func isDocument(path string, head reader.Head) bool {
	if formats.IsMedia(head) || documentName.MatchString(strings.ToLower(filepath.Base(path))) {
		return true
	}
	startsAsJSON := head.IsJSON() && strings.IndexAny(strings.TrimSpace(head.Text), "{[") == 0
	return slices.Contains(documentExtensions, extension(path)) && !startsAsJSON
}

// mayHoldTraffic tells, by its name and start, a file in no format whose loss must block GO.
func mayHoldTraffic(path string, head reader.Head, unknown reader.UnknownFormatError) bool {
	name := strings.ToLower(filepath.Base(path))
	// These are what Claude Code keeps beside its transcripts.
	folder := filepath.Base(filepath.Dir(path))
	if folder == "tool-results" || strings.HasSuffix(name, ".meta.json") || name == "sessions-index.json" {
		return false
	}
	switch ending := extension(path); {
	case slices.Contains(trafficExtensions, ending), isOpaque(head):
		return true
	case ending == ".log" && strings.HasPrefix(name, "mcp"):
		return true
	case ending == ".csv", ending == ".tsv":
		return unknown.MentionsTools || !labelsHeader.MatchString(head.Text)
	case head.IsJSON():
		return unknown.MentionsTools || severalObjects.MatchString(head.Text)
	case ending == ".json", ending == ".log":
		return unknown.MentionsTools
	}
	return false
}

// isOpaque is true of what may hold anything. Some ways of compressing leave no mark at all.
func isOpaque(head reader.Head) bool {
	isText := strings.HasPrefix(http.DetectContentType([]byte(head.Text)), "text/")
	return !isText || strings.HasPrefix(head.Text, formats.LFSPointer)
}

// isSideFile knows a result that Claude Code saved in SESSION/tool-results beside SESSION.jsonl.
// A result may be a table or a log, and its rows are no calls of the agent.
func isSideFile(path string) bool {
	folder := filepath.Dir(path)
	if filepath.Base(folder) != "tool-results" {
		return false
	}
	_, err := os.Stat(filepath.Dir(folder) + ".jsonl")
	return err == nil
}
