package contract

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/woulddeny/woulddeny/internal/mask"
)

// quotedBytes is how much of a server's standard error is kept.
const quotedBytes = 1000

// lastLines keeps the end of a server's standard error, which explains why it would not start.
// The rest is not shown: a server may log handles.
type lastLines struct {
	mu   sync.Mutex
	text []byte
}

func (l *lastLines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	// Whole lines go, since half a secret is past masking.
	for len(l.text) > quotedBytes {
		_, l.text, _ = bytes.Cut(l.text, []byte("\n"))
	}
	return len(p), nil
}

// explain adds the lines, if there are any, to an error.
func (l *lastLines) explain(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := strings.TrimSpace(string(l.text))
	if text == "" {
		return err
	}
	return fmt.Errorf("%w\nthe server's stderr ends:\n%s", err, mask.Default().Text(text))
}
