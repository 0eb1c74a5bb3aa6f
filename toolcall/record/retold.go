package record

import (
	"regexp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/toolcall"
)

// CommonID matches ids that producers give to more than one call: short ones, plain names, and counters such as call_0.
const CommonID = `^.{0,7}$|^[a-z_.-]*$|^[A-Za-z]*\d{1,9}$|[^A-Za-z0-9]\d{1,6}$`

var commonID = regexp.MustCompile(CommonID)

// IsUniqueID reports whether an id is of the kind that is made anew for each call.
func IsUniqueID(id string) bool { return !commonID.MatchString(id) }

// What a record may add to the start of its call.
const (
	saysResult uint8 = 1 << iota
	saysStatus
	saysHeld
	saysLive

	saysEnd = saysResult | saysStatus
)

// An outline is enough of a call to know a later record of it. One is kept for every call, so it is small.
type outline struct {
	occurrence uint32
	// arguments and result are hashes, and second is a Unix time. Each is 0 if it is unknown.
	arguments, result, second uint32
	says                      uint8
}

func outlineOf(r *Record, occurrence uint32, arguments uint64) outline {
	o := outline{occurrence: occurrence}
	if r.Arguments != "" {
		o.arguments = uint32(arguments) | 1
	}
	if !r.Time.IsZero() {
		o.second = uint32(r.Time.Unix())
	}
	if r.Result != "" {
		o.result = uint32(xxh3.HashString(string(r.Result))) | 1
		o.says |= saysResult
	}
	if r.Status == toolcall.StatusHeld {
		o.says |= saysHeld
	} else if r.Status != "" {
		o.says |= saysStatus
	}
	if r.Live != nil {
		o.says |= saysLive
	}
	return o
}

// fits reports whether a later record has the arguments and the time to be of this call, as [Merge] requires.
func (o *outline) fits(later outline) bool {
	apart := (time.Duration(later.second) - time.Duration(o.second)).Abs() * time.Second
	return agree(o.arguments, later.arguments) && (o.second == 0 || later.second == 0 || apart < sameCallWithin)
}

func agree(a, b uint32) bool { return a == b || a == 0 || b == 0 }

// isRetoldBy reports whether a record that fits is a further word on this call, and not the same call made again.
func (o *outline) isRetoldBy(later outline, uniqueID bool) bool {
	switch {
	case !agree(o.result, later.result):
		return false // it ran twice
	case uniqueID:
		return true
	case o.second != 0 && o.second == later.second && o.says != later.says:
		return true
	}
	return o.says&saysEnd == 0 && later.says&^o.says != 0
}

func (o *outline) absorb(later outline) {
	// Where both are known, they are the same.
	o.arguments |= later.arguments
	o.result |= later.result
	o.says |= later.says
	if o.second == 0 {
		o.second = later.second
	}
}

// mostOutlines bounds the calls under one id that a record is compared with. Only parallel calls need more than one.
const mostOutlines = 64

// place finds the call that a record is of, among the latest ones with its name, and else adds it to them.
func place(calls []outline, later outline, uniqueID bool) (_ []outline, occurrence uint32, repeat Repeat) {
	for i := len(calls) - 1; i >= 0; i-- {
		call := &calls[i]
		if !call.fits(later) {
			continue
		}
		if call.isRetoldBy(later, uniqueID) {
			call.absorb(later)
			return calls, call.occurrence, SameCall
		}
		if uniqueID {
			repeat = MaybeSameCall
		}
	}
	if len(calls) == mostOutlines {
		calls = slices.Delete(calls, 0, 1)
	}
	return append(calls, later), later.occurrence, repeat
}
