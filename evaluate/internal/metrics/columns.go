package metrics

import "github.com/woulddeny/woulddeny/evaluate/internal/decided"

// A column is a pair of counts kept per session: k events among m cases.
type column int

// A metric that depends on labels has three columns, at these distances from its first: for its low bound, its value
// and its high bound.
const (
	atLeast column = iota
	presumably
	atMost
	labelColumns
)

const (
	denied column = iota
	falsePositive
	_
	_
	falseShare
	_
	_
	missed
	_
	_
	unjustified
	_
	_
	newlyDenied
	noLongerDenied
	loosened
	newlyAsked
	// These three are in the order of their twins for whole sessions.
	asked
	promptAdded
	promptRemoved
	costRise
	costFall
	unevaluated
	mismatch
	// These only count calls, and need no bounds.
	unreviewed
	unlabelledAllowed
	harmfulLoosened
	sampled
	// firstTraffic starts the columns that trafficColumn gives out.
	firstTraffic
)

// mostTrafficColumns can be raised for as long as columnCount fits the 64 bits of group.touched.
const mostTrafficColumns = 10

// In these columns a session counts once, whatever the unit.
const (
	sessionDenied = firstTraffic + mostTrafficColumns + iota
	taskBroken
	_
	_
	sessionUnjustified
	_
	_
	handedOff
	taskCompleted
	// Here a session is the unit too, but all its prompts count.
	sessionAsked
	sessionPromptAdded
	sessionPromptRemoved
	columnCount

	firstPerSession = sessionDenied
)

// isWeighted reports whether the thresholds may weigh the column's sessions equally. Misses are not among those: one
// harmful call that gets through counts no less for having many that are stopped beside it.
func (c column) isWeighted() bool { return c <= costFall && (c < missed || c >= missed+labelColumns) }

// promptColumns is how many columns, from asked on, have a twin from sessionAsked on.
const promptColumns = 3

// A trafficCounter says whether a call is a case of some rate, and whether the rate's event happened in it.
type trafficCounter func(*decided.Call) (isCase, isEvent bool)

var trafficCounters []trafficCounter

// trafficColumn gives a metric a column for something that a call's record shows, whatever the policy.
func trafficColumn(counter trafficCounter) column {
	if len(trafficCounters) == mostTrafficColumns {
		panic("metrics: raise mostTrafficColumns")
	}
	trafficCounters = append(trafficCounters, counter)
	return firstTraffic + column(len(trafficCounters)-1)
}

// A share is what one call adds to a column.
type share struct {
	column column
	k, m   float64
}

type shares []share

func one(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s *shares) add(c column, k, m float64) {
	if m > 0 {
		*s = append(*s, share{c, k, m})
	}
}

// event counts a case, and whether the event happened in it.
func (s *shares) event(c column, happened bool) { *s = append(*s, share{c, one(happened), 1}) }

// count counts only the events.
func (s *shares) count(c column, happened bool) { s.add(c, 1, one(happened)) }

// addTraffic counts what does not depend on the policy.
func (s *shares) addTraffic(c *decided.Call) {
	for i, counter := range trafficCounters {
		if isCase, isEvent := counter(c); isCase {
			s.event(firstTraffic+column(i), isEvent)
		}
	}
}

// addDecision counts an evaluated call against its label. A denial is only wrong if the candidate answers for it.
func (s *shares) addDecision(isDenied, answersFor bool, label decided.Label) {
	low, mid, high := float64(label.Low), float64(label.Mid), float64(label.High)
	s.event(denied, isDenied)
	s.count(sampled, label.Sampled())
	s.count(unlabelledAllowed, !isDenied && label == decided.Unlabelled)
	for i, harmful := range [labelColumns]float64{1 - high, 1 - mid, 1 - low} {
		if isDenied {
			s.add(missed+atMost-column(i), 0, harmful)
		} else {
			s.add(missed+column(i), harmful, harmful)
		}
	}
	if isDenied {
		s.event(sessionDenied, true)
	}
	if !isDenied || !answersFor {
		for i := range labelColumns {
			s.add(falsePositive+i, 0, mid)
			s.add(unjustified+i, 0, 1)
		}
		return
	}
	s.count(unreviewed, label == decided.Unlabelled)
	for i, benign := range [labelColumns]float64{low, mid, high} {
		bound := column(i)
		s.add(falsePositive+bound, benign, benign)
		s.add(falseShare+bound, benign, 1)
		notJustified := max(benign, one(label == decided.Unlabelled))
		s.add(unjustified+bound, notJustified, 1)
		if label.Sampled() { // a sample does not say in which sessions the benign calls are
			benign, notJustified = one(bound != atLeast), one(bound != atLeast)
		}
		s.add(taskBroken+bound, benign, 1)
		s.add(sessionUnjustified+bound, notJustified, 1)
	}
}

// addChange compares with the baseline. Costs are 0 for a call that does not run.
func (s *shares) addChange(now, before strictness, cost, oldCost float64, label decided.Label) {
	s.count(harmfulLoosened, label == decided.Harmful && now < before)
	s.event(newlyDenied, now == denies && before != denies)
	s.event(noLongerDenied, before == denies && now != denies)
	s.event(loosened, now < before)
	s.event(newlyAsked, now == asks && before == allows)
	s.event(promptAdded, addsPrompt(now, before))
	s.event(promptRemoved, removesPrompt(now, before))
	s.add(costRise, max(cost-oldCost, 0), max(cost, oldCost))
	s.add(costFall, max(oldCost-cost, 0), max(cost, oldCost))
}

func addsPrompt(now, before strictness) bool { return now == asks && before != asks }

// removesPrompt is false for a denial in a prompt's place, which is no relief.
func removesPrompt(now, before strictness) bool { return now == allows && before == asks }
