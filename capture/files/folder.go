package files

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// What a file's extension says of it, where its content does not tell.
var (
	trafficExtensions = strings.Fields(`.jsonl .ndjson .parquet .pb .binpb .xlsx .xls .ods .eval
		.gz .tgz .zst .zip .xz .lzma .lz4 .lz .br .bz2 .7z .rar .tar .gpg .age .enc`)
	// proseExtensions are those of documents, among which an agent may have written its log.
	proseExtensions    = strings.Fields(`.md .markdown .mdx .rst .adoc .html .htm`)
	documentExtensions = append(strings.Fields(`.svg .docx .pptx .odt .rtf .heic .avif .tif .tiff .mov
		.py .pyc .js .mjs .ts .go .sh .sql .css .toml .rego .cel .lock`), proseExtensions...)
	documentName = regexp.MustCompile(
		`^((readme|license|licence|notice|changelog)(\.txt)?|thumbs\.db|woulddeny\.duckdb.*|.*\.ipynb)$`)
)

var (
	// severalObjects finds a list of objects, or lines of them. Under any names, those may be calls.
	severalObjects = regexp.MustCompile(`\[\s*\{|\}\s*\n\{`)
	linesOfObjects = regexp.MustCompile(`\}\s*\n\{`)
	// labelsHeader starts a table of labels, which is often kept beside the traffic that it labels.
	labelsHeader = regexp.MustCompile(`(?i)^[^\n]*\blabel\b`)
)

// readInFolder reads a file that the user did not name. It skips one that is no traffic, such as a README.
func readInFolder(path, format string, in *reader.Input, out *reader.Sink) error {
	head := in.Head()
	// A README may show a call or list tools in a table, so it must not be offered to the formats.
	if isDocument(path, head) {
		skip(path, head, "a document, a picture or a program", out)
		return nil
	}
	err := formats.Read(format, in, out)
	unknown, isUnknown := errors.AsType[reader.UnknownFormatError](err)
	if !isUnknown || mayHoldTraffic(path, head, unknown) && !isSettings(head) {
		return err
	}
	if hasCalls, readErr := formats.ShowsCalls(out.Context(), in); readErr != nil {
		return readErr
	} else if hasCalls {
		return err
	}
	skip(path, head, unknown.LooksLike, out)
	return nil
}

// skip passes over a file in no format, unless it is an agent's log all the same.
func skip(path string, head reader.Head, looksLike string, out *reader.Sink) {
	if isAgentLog(path, head) {
		out.Doubt(formats.UnreadActions)
	} else {
		out.Source.Skipped = looksLike
	}
}

// isAgentLog leaves out the files that show commands by their nature: manuals, programs and settings.
func isAgentLog(path string, head reader.Head) bool {
	ending := extension(path)
	switch {
	case manualName.MatchString(filepath.Base(path)), isSettings(head), belongsToClaudeCode(path):
		return false
	case isDocument(path, head):
		return slices.Contains(proseExtensions, ending) && formats.ShowsActions(head, true)
	}
	isText := ending == ".txt" || ending == ".log" || ending == ".out" || ending == ""
	return formats.ShowsActions(head, !isText && !head.StartsAsJSON())
}

var (
	manualName = regexp.MustCompile(`^(?i:readme|changelog|contributing|install)\b|^(AGENTS|CLAUDE|GEMINI|SKILL)\.md$`)
	// settingsKeys are outermost keys of the settings of agents and editors, and of packages' manifests and locks.
	settingsKeys = strings.Fields(`permissions hooks mcpServers servers statusLine enabledPlugins configurations
		lockfileVersion dependencies devDependencies scripts compilerOptions $schema`)
	logKeys = strings.Fields(`steps events messages history actions trajectory calls`)
)

// isSettings knows one JSON object that configures a program.
func isSettings(head reader.Head) bool {
	text := strings.TrimSpace(head.Text)
	if !strings.HasPrefix(text, "{") || linesOfObjects.MatchString(text) {
		return false
	}
	var settings, log bool
	gjson.Parse(text).ForEach(func(key, _ gjson.Result) bool {
		settings = settings || slices.Contains(settingsKeys, key.Str)
		log = log || slices.Contains(logKeys, key.Str)
		return true
	})
	return settings && !log
}

// belongsToClaudeCode knows what Claude Code keeps beside its transcripts.
func belongsToClaudeCode(path string) bool {
	name, folder := strings.ToLower(filepath.Base(path)), filepath.Base(filepath.Dir(path))
	return folder == "tool-results" || strings.HasSuffix(name, ".meta.json") || name == "sessions-index.json"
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
	return slices.Contains(documentExtensions, extension(path)) && !head.StartsAsJSON()
}

// mayHoldTraffic tells, by its name and start, a file in no format whose loss must block GO.
func mayHoldTraffic(path string, head reader.Head, unknown reader.UnknownFormatError) bool {
	name := strings.ToLower(filepath.Base(path))
	if belongsToClaudeCode(path) {
		return false
	}
	switch ending := extension(path); {
	case slices.Contains(trafficExtensions, ending), isOpaque(head):
		return true
	case ending == ".log" && strings.HasPrefix(name, "mcp"):
		return true
	case ending == ".csv", ending == ".tsv":
		return unknown.MentionsTools || !labelsHeader.MatchString(head.Text)
	case (ending == ".yaml" || ending == ".yml") && !head.StartsAsJSON():
		return false // the JSON in it is a value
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
