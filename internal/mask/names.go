package mask

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Name masks an id, session, tool, agent or path. Names that differ stay different.
func (m *Masker) Name(name string) string {
	if m == nil {
		return name
	}
	var masked string
	switch {
	case mayHoldText(name):
		masked = hideInName(name)
	case mayHoldNumber(name):
		masked = hideNumbersInName(cover(name, nil, detected(name)))
	default:
		masked = cover(name, nil, detected(name))
	}
	if masked == name {
		return name
	}
	return masked + Tag(name)
}

// Tag is the suffix that keeps a masked name distinct.
func Tag(name string) string { return fmt.Sprintf("~%.4x", sha256.Sum256([]byte(name))) }

// TagIn is the Tag at the end of a masked name, or "" if there is none.
func TagIn(masked string) string {
	at := strings.LastIndexByte(masked, '~')
	if at < 0 || len(masked)-at != len("~01234567") {
		return ""
	}
	return masked[at:]
}

// StandsFor reports whether masked is how Name showed this name, whichever policies were loaded at the time.
func StandsFor(masked, name string) bool {
	if tag := TagIn(masked); tag == "" || tag != Tag(name) {
		return false
	}
	// A tag is short, so the rest has to fit too. A word in brackets may stand for anything.
	shown := strings.TrimSuffix(masked, Tag(name))
	return Shape(shown) == Shape(name) || strings.Contains(shown, "[") && !isPlainName(name)
}

func hideInName(name string) string {
	masked := hideEmails(cover(name, secretsIn(name), detected(name)))
	if strings.Contains(name, " ") { // a permission rule is named by its command
		masked = cover(masked, nil, randomKeys(withoutIdentifiers("", masked)))
	}
	return hideNumbersInName(masked)
}

// mayHoldCard looks for as many digits as the shortest card has, with no more than one separator between two.
func mayHoldCard(name string) bool {
	const shortestCard = 13
	digits, afterDigit := 0, false
	for _, c := range []byte(name) {
		isDigit := '0' <= c && c <= '9'
		switch {
		case isDigit:
			digits++
		case !afterDigit || c != '_' && c != '-':
			digits = 0
		}
		if digits == shortestCard {
			return true
		}
		afterDigit = isDigit
	}
	return false
}

// isPlainName clears ordinary ids, of which an export has millions, without running a pattern.
func isPlainName(name string) bool { return !mayHoldText(name) && !mayHoldNumber(name) }

// mayHoldText is true of every name with a secret or an e-mail address in it.
func mayHoldText(name string) bool {
	return strings.ContainsAny(name, "@%:=+. \t\r\n") || containsAny(name, tokenMarks)
}

func mayHoldNumber(name string) bool {
	// A phone, card or social security number has three digits, a dash and at least two more, and ends in four.
	dashed := false
	for i := 3; i+3 < len(name); i++ {
		dashed = dashed || name[i] == '-' && allDigits(name[i-3:i]) && allDigits(name[i+1:i+3])
		if dashed && allDigits(name[i:i+4]) {
			return true
		}
	}
	return mayHoldCard(name)
}

func allDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// Names masks each of the names.
func (m *Masker) Names(names []string) []string {
	masked := make([]string, len(names))
	for i, name := range names {
		masked[i] = m.Name(name)
	}
	return masked
}
