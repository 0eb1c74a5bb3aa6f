// Package when reads points in time as people and programs write them.
package when

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	number      = regexp.MustCompile(`^\d{1,20}(\.\d{1,20})?([eE]\+?\d\d?)?$`)
	dayAndMonth = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4})\b`)
	layouts     = allLayouts()
)

func allLayouts() []string {
	dates := []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2-Jan-2006", "2 January 2006",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "2006年1月2日",
	}
	clocks := []string{
		"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM", ", 15:04:05", ", 3:04:05 PM",
	}
	zones := []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07"}

	all := []string{time.RFC1123Z, "Mon, 2 Jan 2006 15:04:05", "20060102T150405Z0700", "20060102T150405", time.ANSIC}
	for _, date := range dates {
		all = append(all, date)
		for _, clock := range clocks {
			for _, zone := range zones {
				all = append(all, date+clock+zone)
			}
		}
	}
	return all
}

// Parse reads RFC 3339, its common variants, or a Unix time in seconds down to
// nanoseconds. A time without a zone is UTC.
func Parse(text string) (time.Time, error) {
	if t, ok := unixNanos(text); ok {
		return t, nil
	}
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		t, err = parseVariant(strings.ToUpper(strings.Join(strings.Fields(text), " ")))
	}
	if err == nil && (t.Year() < 1970 || t.Year() > 2200) {
		err = errors.New("it is not between 1970 and 2200")
	}
	return t.UTC(), err
}

// unixNanos is a short way for the times of spans: whole nanoseconds, from 2001 to 2096.
func unixNanos(text string) (t time.Time, ok bool) {
	if len(text) != len("1000000000000000000") || text[0] < '1' || text[0] > '3' {
		return t, false
	}
	nanos, err := strconv.ParseInt(text, 10, 64)
	return time.Unix(0, nanos).UTC(), err == nil
}

func parseVariant(text string) (time.Time, error) {
	if t, err := time.Parse("20060102", text); err == nil && strings.HasPrefix(text, "20") {
		return t, nil
	}
	if number.MatchString(text) {
		return unix(text)
	}
	text = strings.TrimSuffix(strings.TrimSuffix(text, " UTC"), " GMT")
	if m := dayAndMonth.FindStringSubmatch(text); m != nil {
		day, _ := strconv.Atoi(m[1])
		month, _ := strconv.Atoi(m[3])
		separator, year, rest := m[2], m[4], text[len(m[0]):]
		if month > 12 {
			day, month = month, day
		} else if day <= 12 && day != month && separator != "." { // dates with points put the day first
			return time.Time{}, errors.New("day and month cannot be told apart; put the year first, as in 2026-07-28")
		}
		text = fmt.Sprintf("%s-%d-%d%s", year, month, day, rest)
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("write it like 2026-07-28T09:30:00Z, or as a Unix time")
}

// unix takes the unit from the size: no two units overlap between 1973 and 5138.
func unix(text string) (time.Time, error) {
	n, _ := new(big.Rat).SetString(text)
	size, _ := n.Float64()
	nanosPerUnit := int64(time.Second)
	for ; size >= 1e11 && nanosPerUnit > 1; size /= 1000 {
		nanosPerUnit /= 1000
	}
	n.Mul(n, big.NewRat(nanosPerUnit, 1))
	nanos := new(big.Int).Quo(n.Num(), n.Denom())
	if !nanos.IsInt64() {
		return time.Time{}, errors.New("it is too large for a Unix time")
	}
	return time.Unix(0, nanos.Int64()), nil
}

// Duration reads Go's durations, and days and weeks as in 7d or 2w.
func Duration(text string) (time.Duration, error) {
	if strings.Contains(text, "M") {
		return 0, fmt.Errorf(
			"the M in %q could be months or minutes; write days, as in 180d, or minutes, as in 6min", text)
	}
	text = strings.ToLower(strings.TrimSpace(text))
	factor, spelled := time.Duration(1), strings.Replace(text, "min", "m", 1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		factor, spelled = 24, days+"h"
	} else if weeks, ok := strings.CutSuffix(text, "w"); ok {
		factor, spelled = 7*24, weeks+"h"
	}
	const longest = 200 * 365 * 24 * time.Hour // well within what a time.Duration holds
	d, err := time.ParseDuration(spelled)
	if err != nil || d < 0 || d > longest/factor {
		return 0, fmt.Errorf("%q is not a length of time such as 90m, 12h or 7d", text)
	}
	return d * factor, nil
}

// CheckRetention refuses an age that would delete nearly everything if months were meant.
func CheckRetention(text string) error {
	amount, ok := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), "m")
	if ok && number.MatchString(amount) {
		return fmt.Errorf("%q could be months or minutes; write days, as in 180d, or %smin", text, amount)
	}
	return nil
}

// Ago reads a point in time, or a duration counted back from now. Empty text is the zero time.
func Ago(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if d, err := Duration(text); err == nil {
		return now.Add(-d).UTC(), nil
	}
	t, err := Parse(text)
	if err != nil || t.Year() == 1970 { // a bare 7 would be a Unix time
		return t, fmt.Errorf("%q is neither an age such as 7d nor a clear date such as 2026-07-28", text)
	}
	return t, nil
}
