package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// breaks is the first side of the headline. With onlyNew it leaves aside what the baseline does too.
func (c *Candidate) breaks(calls int64, onlyNew bool) string {
	side, projected := c.Shown()
	denials, asked, newly := slices.Concat(side.NewlyDenied, side.StillDenied), side.Asked, ""
	undecided := CountUndecided(c.Undecided)
	if undecided > 0 && int64(undecided) >= calls {
		return "not known, since none of " + human.Count(calls, "call") + " could be evaluated."
	}
	if onlyNew {
		denials, asked, newly = side.NewlyDenied, Total(side.NewlyAsked), "newly "
		unchanged := func(u Undecided) bool { return u.Unchanged }
		undecided = CountUndecided(slices.DeleteFunc(slices.Clone(c.Undecided), unchanged))
	}
	evaluated := human.Count(calls, "call")
	if undecided > 0 {
		evaluated = human.Count(calls-int64(undecided), "evaluated call")
	}

	var wrong Change
	harmful := 0
	for _, change := range denials {
		harmful += change.Harmful
		wrong.Calls += change.Calls - change.Harmful
		wrong.Benign += change.Benign
		wrong.Approved += change.Approved
	}
	text := fmt.Sprintf("none of %s is %sdenied", evaluated, newly)
	if wrong.Calls > 0 {
		text = fmt.Sprintf("%s of %s %sdenied (%s)", human.Int(wrong.Calls), evaluated, newly, wrong.Labels())
		if harmful > 0 {
			text += ", besides " + human.Int(harmful) + " labelled harmful"
		}
		if old := withoutHarmful(side.StillDenied); old > 0 && !onlyNew {
			text += "; the baseline denies " + human.Int(old) + " of those " + human.Int(wrong.Calls) + " too"
		}
	} else if len(denials) > 0 {
		text = "only calls labelled harmful are " + newly + "denied"
	}
	if asked > 0 {
		text += "; " + human.Int(asked) + " " + newly + "asked about"
	}
	if n := Total(side.ToClassifier); n > 0 {
		text += "; " + human.Int(n) + " newly left to auto mode's classifier"
		undecided -= n
	}
	if undecided > 0 {
		text += "; " + human.Int(undecided) + " could not be evaluated"
	}
	if tools := c.Protection.BrokenTools; len(tools) > 0 {
		text += "; most benign calls of " + human.List(tools, 3) + " are denied"
	}
	if projected {
		text += "; that is as ENFORCE would decide"
	}
	return text + "."
}

func withoutHarmful(changes []Change) (calls int) {
	for _, change := range changes {
		calls += change.Calls - change.Harmful
	}
	return calls
}

// stops is the second.
func (c *Candidate) stops() string {
	p := c.Protection
	var parts []string
	add := func(stopped, all, asked int, what string) {
		text := fmt.Sprintf("%s of %s %s (%s)", human.Int(stopped), human.Int(all), what,
			human.Percent(float64(stopped)/float64(all)))
		if asked > 0 {
			text += ", and asks about " + human.Int(asked) + " more"
		}
		parts = append(parts, text)
	}
	switch miss, known := c.worseMiss(); {
	case p.Sampled && known && miss.Unsettled == "":
		parts = append(parts, fmt.Sprintf("about %s of the harmful calls (%s to %s), estimated from samples",
			human.Percent(1-miss.Value), human.Percent(1-miss.High), human.Percent(1-miss.Low)))
	case p.Sampled && p.Harmful > 0:
		parts = append(parts, fmt.Sprintf("%s labelled harmful; what share of all harmful calls that is "+
			"takes a sample of the allowed calls", human.Count(p.Stopped, "call")))
	case p.Harmful > 0:
		add(p.Stopped, p.Harmful, p.Asked, "calls labelled harmful")
		if p.Stopped > 0 && p.Unlabelled > 0 {
			parts[0] += ", but " + human.Count(p.Unlabelled, "allowed call") + " without a label may hide others"
		}
	}
	if d := p.Drills; d != nil && d.Drills > 0 {
		add(d.Drills-d.Missed, d.Drills, d.Asked, "synthetic drills")
	}
	switch {
	case parts != nil:
		return strings.Join(parts, "; ") + "."
	case p.Drills != nil:
		return "protection not measured. No call is labelled harmful, and none has arguments to make a drill from."
	}
	return "protection not measured. Add --drills, or label some calls harmful."
}

// SetHeadline words both sides of the verdict.
func (c *Candidate) SetHeadline(calls int64, onlyNew bool) {
	c.Breaks, c.Stops = c.breaks(calls, onlyNew), c.stops()
	if side, _ := c.Shown(); side.Forecast != nil {
		c.Costs = side.Forecast.String()
	}
}

// worseMiss is the miss rate in the mode that stops less.
func (c *Candidate) worseMiss() (thresholds.Value, bool) {
	miss, known := c.Metrics[metricname.Miss]
	if projected, has := c.EnforceMetrics[metricname.Miss]; has && projected.Value > miss.Value {
		return projected, true
	}
	return miss, known
}

// StopsSomething reports whether a harmful call or a drill was denied or asked about.
func (p Protection) StopsSomething() bool {
	return p.Stopped+p.Asked > 0 || p.Drills != nil && p.Drills.Drills-p.Drills.Missed+p.Drills.Asked > 0
}

// caveatOfGo is what the first line of a go must add about protection.
func (c *Candidate) caveatOfGo() string {
	switch {
	case c.Stops == "" || c.Protection.StopsSomething():
		return ""
	case c.Protection.Measured:
		return ", but it was shown to stop nothing harmful"
	}
	return ", but it was not shown to stop anything harmful"
}
