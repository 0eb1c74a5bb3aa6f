package intake

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// lossMarker is the line that a recorder writes for calls that it could not keep.
var lossMarker = regexp.MustCompile(`^\{\s*"dropped"\s*:\s*(\d{1,12})\s*\}$`)

// isRecords looks at the first few objects for a tool, or for the loss marker.
func isRecords(head string, _ Options) bool {
	if !isJSONText(head) {
		return false
	}
	starts := []string{head}
	if spansLines.MatchString(head[:min(len(head), 8192)]) {
		if starts[0] = strings.TrimLeft(head, "[ \t\r\n"); strings.HasPrefix(starts[0], "]") {
			return true
		}
	} else {
		starts = strings.SplitN(head, "\n", 21)
	}
	found := false
	for _, start := range starts[:min(20, len(starts))] {
		gjson.Parse(start).ForEach(func(key, value gjson.Result) bool {
			found = found || strings.EqualFold(key.Str, "tool") && value.Type == gjson.String && !strings.Contains(start, `"jsonrpc"`)
			return !found
		})
		found = found || lossMarker.MatchString(strings.TrimSpace(start))
	}
	return found
}

// readRecords reads woulddeny's own call records.
func readRecords(in *input, out *sink) error { return in.values(out, out.parse) }

// parse takes the text of one call record.
func (s *sink) parse(line int64, text string) error {
	call, err := toolcall.Parse(text)
	if err == nil {
		return s.call(line, call)
	}
	if m := lossMarker.FindStringSubmatch(text); m != nil {
		dropped, _ := strconv.ParseInt(m[1], 10, 64)
		s.Dropped += dropped
	} else {
		s.reject(line, err)
	}
	return nil
}
