package metrics

import (
	"math"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// waits measures how long a prompt keeps a session waiting: a tool's time where it prompted, less where it did not.
type waits struct {
	byTool []toolTimes
}

type toolTimes struct{ prompted, unprompted timings }

// timings are in whole milliseconds, so that their sums do not depend on the order of the calls.
type timings struct{ calls, sum, squares int64 }

const (
	// quickestAnswer is in seconds. A call that was over sooner did not prompt, whatever the baseline would do.
	quickestAnswer = 0.3
	// assumedWait is in seconds. docs/costs.md says where it comes from.
	assumedWait = 37
	// clustering widens a wait's standard error, since a session's prompts are answered by one person in one mood.
	// Halves of the public sessions differ about this much more than independent prompts would.
	clustering = 3
)

func (w *waits) add(c *decided.Call, at *place, base *engine.Outcome, sign int) {
	seconds := at.spending.seconds
	held := c.Live != nil && c.Live.Action == toolcall.Ask && c.Live.Mode == toolcall.Enforce
	asked := held || personsAnswer(c, base) != ""
	switch {
	case asked && seconds >= quickestAnswer:
		grown(&w.byTool, at.tool).prompted.add(seconds, sign)
	case seconds > 0 && base.Answer() == toolcall.Allow && (c.Coding == nil || c.Coding.Mode != ""):
		grown(&w.byTool, at.tool).unprompted.add(seconds, sign)
	}
}

func (t *timings) add(seconds float64, sign int) {
	ms := int64(math.Round(seconds * 1000))
	t.calls += int64(sign)
	t.sum += int64(sign) * ms
	t.squares += int64(sign) * ms * ms
}

// mean is in seconds, and comes with its variance. Both are 0 without calls.
func (t timings) mean() (mean, variance float64) {
	if t.calls == 0 {
		return 0, 0
	}
	n := float64(t.calls)
	mean = float64(t.sum) / n / 1000
	return mean, max(float64(t.squares)/n/1e6-mean*mean, 0) / n
}

// A wait is in seconds, with its standard error.
type wait struct {
	report.Estimate
	error float64
}

// waitOf pools some tools, each by its number of prompts.
func waitOf(tools ...toolTimes) (w wait) {
	var variance float64
	for _, tool := range tools {
		with, withVariance := tool.prompted.mean()
		without, withoutVariance := tool.unprompted.mean()
		n := float64(tool.prompted.calls)
		w.Value += n * (with - without)
		variance += n * n * (withVariance + withoutVariance)
		w.Cases += int(tool.prompted.calls)
	}
	if w.Cases < leastMeasured {
		return wait{Estimate: report.Estimate{Value: assumedWait, Assumed: true, Cases: w.Cases}}
	}
	n := float64(w.Cases)
	w.Value, w.error = max(w.Value/n, quickestAnswer), clustering*math.Sqrt(variance)/n
	return w
}

// typical is the wait of any tool's prompt.
func (w *waits) typical() wait { return waitOf(w.byTool...) }

// of is the wait of one tool's prompts, or the typical one if too few of those are recorded.
func (w *waits) of(tool int) wait {
	if tool < len(w.byTool) && w.byTool[tool].prompted.calls >= leastMeasured {
		return waitOf(w.byTool[tool])
	}
	return w.typical()
}
