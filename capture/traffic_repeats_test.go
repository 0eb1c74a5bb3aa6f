package capture_test

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func TestARepeatIsOneCallOrADoubt(t *testing.T) {
	for fields, want := range map[string]struct{ keys, doubts int }{
		`"id":"1","time":"2026-01-01T00:00:00Z",`: {1, 0},
		`"id":"1",`:                      {30, 1},
		`"time":"2026-01-01T00:00:00Z",`: {30, 1},
		``:                               {30, 1},
		`"session":"polling",`:           {30, 0},
	} {
		text := strings.Repeat(`{`+fields+`"tool":"poll","arguments":{}}`+"\n", 30)
		keys := map[int64]bool{}
		sources, err := capture.FromReader(strings.NewReader(text)).Records(t.Context(), func(r *record.Record) error {
			keys[r.Key] = true
			return nil
		})
		testkit.OK(t, err)
		if len(keys) != want.keys || len(sources[0].Doubts) != want.doubts {
			t.Errorf("with %s: %d calls and doubts %q, want %+v", fields, len(keys), sources[0].Doubts, want)
		}
	}
}
