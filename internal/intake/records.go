package intake

import (
	"regexp"
	"strconv"

	"github.com/woulddeny/woulddeny/toolcall"
)

// lossMarker is the line that a recorder writes for calls that it could not keep.
var lossMarker = regexp.MustCompile(`^\{\s*"dropped"\s*:\s*(\d{1,12})\s*\}$`)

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
