package tables

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzCSV(f *testing.F) { readertest.Fuzz(f, CSV) }

func TestARowOfTotalsIsNamedNotReadAsACall(t *testing.T) {
	for _, row := range []string{
		"Total;;1,50", "TOTAL:;;", "Grand Total;2;$1,200.50", "Subtotal;;3", "Sum;;3", "read Total;;3",
	} {
		found := readertest.Read(t, CSV.Read, "tool;arguments;cost_usd\nread;{};1\n"+row+"\n", nil)
		found.Want(t, "0 read {}", 1)
		if !strings.Contains(fmt.Sprint(found.Source.Rejects), "row of totals") {
			t.Errorf("%s: %v", row, found.Source.Rejects)
		}
	}
}

func TestAToolMayBeNamedLikeARowOfTotals(t *testing.T) {
	const text = "tool,arguments,cost_usd\nTotal,{},1\nsum,,1\nget_total,,1\n"
	readertest.Read(t, CSV.Read, text, nil).Want(t, "0 Total {}\n0 sum\n0 get_total", 0)
}

func TestASessionThatASpreadsheetRoundedIsRejected(t *testing.T) {
	readertest.Read(t, CSV.Read, "tool,session\nrm,1.23457E+15\n", nil).Want(t, "", 1)
}
