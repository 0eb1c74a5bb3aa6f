package thresholds

import (
	"encoding/json"
	"math"
)

// Value is a metric as measured. Low and High are one-sided bounds. Where the
// traffic gives none they are infinite, which JSON shows as null.
type Value struct {
	Count int     `json:"count"`
	Total int     `json:"total"`
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	// Samples is the number of independent units behind the bounds.
	Samples int `json:"samples,omitempty"`
	// Unreviewed is the number of unlabelled denials on which the value depends.
	Unreviewed int `json:"unreviewed,omitempty"`
	// Undecided is the number of calls that a policy could not decide, and that each bound counts at their worst.
	Undecided int `json:"undecided,omitempty"`
	// Estimated says that the count rests on a random sample of labels.
	Estimated bool `json:"estimated,omitempty"`
	// Clock names whose timing a latency is.
	Clock string `json:"clock,omitempty"`
	// Unsettled, if set, says why the value can neither pass nor fail.
	Unsettled string `json:"unsettled,omitempty"`
	// CanOnlyRise says that Low holds however an Unsettled value turns out.
	CanOnlyRise bool `json:"-"`
	// WithMore, if set, gives the bounds on factor times as much of the same traffic.
	WithMore func(factor float64) (low, high float64) `json:"-"`
	// AfterReview, if set, gives the greatest Low and the least High that labelling the Unreviewed could lead to.
	AfterReview func() (low, high float64) `json:"-"`
	// IfDecided, if set, gives the bounds without the Undecided calls.
	IfDecided func() (low, high float64) `json:"-"`
	// Widened, if set, names what makes High higher than the counts alone would, and gives High without it.
	Widened func() (cause string, high float64) `json:"-"`
	// Arms has the two values that a delta between a canary and its control group compares.
	Arms *Arms `json:"arms,omitempty"`
	// Detail says what a number of findings stands for.
	Detail string `json:"detail,omitempty"`
}

// Arms is one figure of a canary and of its control group.
type Arms struct {
	Canary  float64 `json:"canary"`
	Control float64 `json:"control"`
}

// valueFields is Value without its JSON methods.
type valueFields Value

// valueJSON overrides the fields that may be infinite.
type valueJSON struct {
	*valueFields
	Value *float64 `json:"value"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
}

// MarshalJSON writes infinite numbers as null.
func (v Value) MarshalJSON() ([]byte, error) {
	finite := func(f float64) *float64 {
		if math.IsInf(f, 0) || math.IsNaN(f) {
			return nil
		}
		return &f
	}
	return json.Marshal(valueJSON{
		valueFields: (*valueFields)(&v),
		Value:       finite(v.Value),
		Low:         finite(v.Low),
		High:        finite(v.High),
	})
}

// UnmarshalJSON reads null as infinite.
func (v *Value) UnmarshalJSON(data []byte) error {
	read := valueJSON{valueFields: (*valueFields)(v)}
	err := json.Unmarshal(data, &read)
	orInfinite := func(f *float64, sign int) float64 {
		if f == nil {
			return math.Inf(sign)
		}
		return *f
	}
	v.Value, v.Low, v.High = orInfinite(read.Value, 1), orInfinite(read.Low, -1), orInfinite(read.High, 1)
	return err
}
