package intake

import (
	"fmt"
	"strings"
	"testing"
)

func TestARowOfTotalsIsNamedNotReadAsACall(t *testing.T) {
	for _, row := range []string{"Total;;1,50", "TOTAL:;;", "Grand Total;2;$1,200.50", "Subtotal;;3", "Sum;;3", "read Total;;3"} {
		calls, source, err := read(t, "tool;arguments;cost_usd\nread;{};1\n"+row+"\n", Options{})
		if err != nil || outline(calls) != "0 read {}" || !strings.Contains(fmt.Sprint(source.Rejects), "row of totals") {
			t.Errorf("%s: %s, %v, %v", row, outline(calls), source.Rejects, err)
		}
	}
}

func TestAToolMayBeNamedLikeARowOfTotals(t *testing.T) {
	calls, source, err := read(t, "tool,arguments,cost_usd\nTotal,{},1\nsum,,1\nget_total,,1\n", Options{})
	if err != nil || outline(calls) != "0 Total {} | 0 sum | 0 get_total" || source.Rejected > 0 {
		t.Errorf("%s, %v, %v", outline(calls), source.Rejects, err)
	}
}
