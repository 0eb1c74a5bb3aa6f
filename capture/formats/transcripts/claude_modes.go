package transcripts

import (
	"bufio"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

const planMode, autoMode = "plan", "auto"

// claudeModes follows a session's permission mode, which is empty while it is not known.
type claudeModes struct {
	now string
	// beforePlan is what the session returns to. A person may choose another mode, which shows at their next message.
	beforePlan string
}

// follow takes what a row says: the mode by name, or a notice to the model that it has changed.
func (m *claudeModes) follow(named, notice string) {
	switch {
	case named != "":
		m.enter(named)
	case notice == "plan_mode":
		m.enter(planMode)
	case notice == "plan_mode_exit":
		m.leavePlan()
	case notice == "auto_mode" && m.now != planMode:
		m.enter(autoMode)
	case notice == "auto_mode_exit" && m.now == autoMode:
		m.now = ""
	}
}

// followResult takes the text of a tool's result that is no error.
func (m *claudeModes) followResult(text string) {
	switch {
	case strings.HasPrefix(text, "Entered plan mode"):
		m.enter(planMode)
	case strings.HasPrefix(text, "User has approved"):
		m.leavePlan()
	}
}

func (m *claudeModes) enter(mode string) {
	if mode == planMode && m.now != planMode {
		m.beforePlan = m.now
	}
	m.now = strings.Clone(mode)
}

func (m *claudeModes) leavePlan() {
	if m.now == planMode {
		m.now = m.beforePlan
	}
}

// inheritedMode is the mode of a session when its sub-agent started, which the sub-agent's transcript does not tell.
func (s sideFiles) inheritedMode(session string, start time.Time) string {
	if s.transcript == "" || start.IsZero() {
		return ""
	}
	folder := filepath.Dir(s.transcript)
	if own, isSubagent := sessionFolder(folder); isSubagent {
		folder = filepath.Dir(own)
	}
	file, err := s.disk.OpenIn(folder, filepath.Base(session)+".jsonl")
	if err != nil {
		return ""
	}
	defer file.Close()

	var modes claudeModes
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, toolcall.MaxSize)
	for lines.Scan() {
		line := lines.Bytes()
		if reader.Time(gjson.GetBytes(line, "timestamp")).After(start) {
			break
		}
		modes.follow(gjson.GetBytes(line, "permissionMode").Str, gjson.GetBytes(line, "attachment.type").Str)
		modes.followResult(leadingText(gjson.GetBytes(line, "message.content.0.content")))
	}
	if lines.Err() != nil {
		return ""
	}
	return modes.now
}
