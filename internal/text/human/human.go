// Package human formats numbers and untrusted text for people to read.
package human

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// Int writes a number with thousands separators.
func Int[T int | int64](n T) string { return english.Sprint(n) }

// Count writes a number with its noun, as in "1 call" or "1,164 calls".
func Count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Int(n) + " " + noun
}

// Number keeps about three significant digits.
func Number(f float64) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return "∞"
	case math.IsInf(f, -1):
		return "-∞"
	case size < 1e-9: // what is left of rounding
		return "0"
	case size >= 100:
		return english.Sprintf("%.0f", f)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded+0, 'f', -1, 64) // adding 0 turns -0 into 0
}

// Percent writes 0.0123 as 1.23%.
func Percent(share float64) string { return Number(100*share) + "%" }

// Printable spells out control and invisible characters, so that text cannot steer a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Clip makes text printable and at most width columns wide.
func Clip(text string, width int) string {
	// A first, rough cut keeps the work small however long the text is.
	const mostBytesPerColumn = 8
	if most := mostBytesPerColumn * width; len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return runewidth.Truncate(Printable(text), width, "…")
}

// List joins the first few items and counts the rest.
func List(items []string, most int) string {
	if len(items) > most {
		return strings.Join(items[:most], ", ") + " and " + Int(len(items)-most) + " more"
	}
	return strings.Join(items, ", ")
}

// Table lays rows out in columns, two spaces apart.
func Table(indent string, rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(runewidth.FillRight(cell, widths[i]+2))
		}
		lines[n] = indent + strings.TrimRight(line.String(), " ")
	}
	return lines
}

// Cell keeps text from being run as a formula when a CSV file is opened in a spreadsheet.
func Cell(text string) string {
	trimmed := strings.TrimLeft(text, " \t\r\n")
	if trimmed != "" && strings.ContainsRune("=+-@", rune(trimmed[0])) && !isNumber(text) {
		return "'" + Printable(text)
	}
	return Printable(text)
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}
