package thresholds

import (
	"math"

	"github.com/woulddeny/woulddeny/internal/text/human"
)

// settling is what would decide an undecided check: review of its denials, or more samples.
type settling struct {
	text   string
	review bool
	more   int
}

// howToSettle offers only what can change the check's status.
func (l limit) howToSettle(v *Value, unit string, samples int) settling {
	review := l.byReview(v)
	more, outcome := l.moreNeeded(v, samples)
	s := settling{review: review != "", more: more}
	switch traffic := "about " + human.Count(s.more, "more "+unit); {
	case s.review && s.more > 0:
		s.text = review + ", or record " + traffic + ", after which it would " + string(outcome)
	case s.review:
		s.text = review
	case s.more > 0:
		s.text = traffic + " like these would settle it: it would " + string(outcome)
	case v.Undecided > 0:
		s.text = "more traffic like this would not settle it"
	default:
		s.text = "it is too close to the limit for more traffic to settle"
	}
	if v.IfDecided != nil {
		if best, worst := l.ends(v.IfDecided()); l.within(worst) || !l.within(best) || s.more == 0 {
			s.text += ". The bounds count " + undecidedCalls(v) + " at worst; the report lists the causes"
		}
	}
	if v.Widened == nil || l.isMin {
		return s
	}
	if cause, high := v.Widened(); l.within(high) {
		s.text += ". The bound is this wide because " + cause + "; without that it is " + l.show(high)
	}
	return s
}

// byReview asks for labels, unless no labelling would move a bound across the limit.
func (l limit) byReview(v *Value) string {
	if v.Unreviewed == 0 {
		return ""
	}
	if v.AfterReview == nil {
		return askForReview(v)
	}
	best, worst := l.ends(v.AfterReview())
	switch canPass, canFail := l.within(worst), !l.within(best); {
	case canPass && canFail:
		return askForReview(v)
	case canPass && !l.isMin:
		return askForReview(v) + " (it passes if they are harmful)"
	case canFail && l.isMin:
		return askForReview(v) + " (it fails if they are harmful)"
	case canPass || canFail:
		return askForReview(v) + " (that settles it if they are benign)"
	}
	return ""
}

func undecidedCalls(v *Value) string { return human.Count(v.Undecided, "undecided call") }

func askForReview(v *Value) string { return "review " + human.Count(v.Unreviewed, "unlabelled denial") }

// moreNeeded is roughly how many more samples would settle the check, and which way, or 0 if no sane number would.
// A check may count only some of the samples, but traffic can only be recorded whole.
func (l limit) moreNeeded(v *Value, samples int) (int, Status) {
	const growth, largestFactor = 1.05, 10_000
	if v.WithMore == nil {
		return 0, Undecided
	}
	for factor := growth; factor < largestFactor; factor *= growth {
		more := roundUpToTwoDigits(float64(max(v.Samples, samples)) * (factor - 1))
		switch best, worst := l.ends(v.WithMore(factor)); {
		case l.within(worst):
			return more, Pass
		case !l.within(best):
			return more, Fail
		}
	}
	return 0, Undecided
}

func roundUpToTwoDigits(n float64) int {
	step := math.Pow(10, max(0, math.Floor(math.Log10(n))-1))
	return int(math.Ceil(n/step) * step)
}
