package rollout

import (
	"encoding/json"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall/record"
)

// WithoutSessions edits a value of the bucket so that it names no erased session. It gives nil for a held call, which
// its proxy then refuses. The history keeps who decided on a call of which tool.
func WithoutSessions(key string, value []byte, erased map[int64]bool) ([]byte, error) {
	if strings.HasPrefix(key, heldPrefix) {
		return nil, nil
	}
	if !strings.HasPrefix(key, historyPrefix) {
		return value, nil
	}
	var event Event
	if err := json.Unmarshal(value, &event); err != nil {
		return nil, err
	}
	held := event.Held
	if held == nil || !erased[held.SessionKey] && !erased[record.SessionGroup(held.Session)] {
		return value, nil
	}
	held.Session, held.SessionKey = "", 0
	return json.Marshal(event)
}
