package builtin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// recorded is a call that began at that second, and that an enforcer kept for wait seconds.
func recorded(tool string, second, wait float64) string {
	codes := `"POLICY_ALLOW"`
	if wait > 0 {
		codes += fmt.Sprintf(`,"RATE_LIMIT_WAIT:%.3fs"`, wait)
	}
	began := time.Unix(1.7e9, 0).Add(time.Duration(second * float64(time.Second))).UTC().Format(time.RFC3339Nano)
	return fmt.Sprintf(`{"tool":%q,"session":"s","time":%q,"live":{"action":"ALLOW","reason_codes":[%s]}}`,
		tool, began, codes)
}

func TestRecordedWaits(t *testing.T) {
	const (
		aWaits  = "{type: rate_limit, tool: a, max_calls: 1, window_seconds: 10, max_wait_seconds: 60}"
		bDenies = "{type: rate_limit, tool: b, max_calls: 1, window_seconds: 15, on_exceeded: deny}"
		anyTool = "{type: rate_limit, max_calls: 2, window_seconds: 4, on_exceeded: deny}"
	)
	for name, c := range map[string]struct {
		rules   string
		records []string
		want    string
	}{
		"later calls hold the wait already": {
			aWaits + "," + bDenies,
			[]string{recorded("b", 0, 0), recorded("a", 0, 0), recorded("a", 1, 9), recorded("b", 11, 0)},
			"ALLOW ALLOW 9.000s DENY",
		},
		"a longer wait delays them by the difference": {
			aWaits,
			[]string{recorded("a", 0, 0), recorded("a", 1, 4), recorded("a", 6, 4)},
			"ALLOW 9.000s 9.000s",
		},
		"a shorter wait does not bring them forward": {
			aWaits,
			[]string{recorded("a", 0, 0), recorded("a", 1, 19), recorded("a", 21, 19)},
			"ALLOW 9.000s ALLOW",
		},
		"parallel calls wait side by side": {
			aWaits,
			[]string{recorded("a", 0, 0), recorded("a", 0, 10), recorded("a", 0, 20), recorded("a", 0, 30)},
			"ALLOW 10.000s 20.000s 30.000s",
		},
		"a call that waited is written after calls that began later": {
			aWaits + "," + anyTool,
			[]string{recorded("a", 0, 0), recorded("b", 5, 0), recorded("b", 5.5, 0), recorded("a", 0.5, 9.5)},
			"ALLOW ALLOW ALLOW 9.500s",
		},
		"a wait excuses no more disorder than its length": {
			aWaits,
			[]string{recorded("a", 100, 0), recorded("a", 0, 10)},
			"ALLOW UNKNOWN",
		},
	} {
		var got []string
		for _, o := range inOneSession(t, load(t, "rules: ["+c.rules+"]"), toolcall.Enforce, c.records...) {
			_, wait, _ := strings.Cut(strings.Join(o.ReasonCodes, ""), ":")
			got = append(got, cmp.Or(wait, string(o.Action)))
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// The model is an enforcer whose sleeps end a little late, before an agent that may or may not await its calls.
func TestAQueueOfAnyLengthReplaysWithItsRecordedWaits(t *testing.T) {
	testkit.Property(t, func(r *rapid.T) {
		room, lateness := rapid.IntRange(1, 3).Draw(r, "max_calls"), rapid.Float64Range(0, 0.005).Draw(r, "lateness")
		var records []string
		var waits, slots []float64
		now := 0.0
		for range 100 {
			now += float64(rapid.IntRange(0, 300).Draw(r, "gap")) / 1000
			wait := 0.0
			if len(slots) >= room && slots[len(slots)-room]+1 > now {
				wait = slots[len(slots)-room] + 1 - now + lateness
			}
			records, waits = append(records, recorded("a", now, wait)), append(waits, wait)
			slots = append(slots, now+wait)
			slices.Sort(slots)
			if rapid.Bool().Draw(r, "awaited") {
				now += wait
			}
		}
		const text = "rules: [{type: rate_limit, max_calls: %d, window_seconds: 1, max_wait_seconds: 1000}]"
		for i, o := range inOneSession(t, load(t, fmt.Sprintf(text, room)), toolcall.Enforce, records...) {
			replayed := engine.RecordedWait(&toolcall.Call{Live: o.Live(toolcall.Enforce)}).Seconds()
			if o.Action != toolcall.Allow || max(replayed-waits[i], waits[i]-replayed) > 0.01 {
				r.Fatalf("call %d waited %.3f s, and is replayed as %s %v", i, waits[i], o.Action, o.ReasonCodes)
			}
		}
	})
}
