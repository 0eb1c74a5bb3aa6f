package described

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var object = gjson.Parse(`{"none":null,"empty":"","id":12345678901234567890,"data":{"name":"read"},
	"turns":[{"calls":[{"name":"a"},{"name":null}]},{},{"calls":{"name":"b"}}]}`)

func TestAPathGivesItsFirstAlternativeThatHasAValue(t *testing.T) {
	for p, want := range map[path]string{
		"missing none data.name": "read",
		"empty data.name":        "",
		"id":                     "12345678901234567890", // more digits than a float holds
		"data":                   "",
	} {
		if got := p.text(object); got != want {
			t.Errorf("%s: got %q, want %q", p, got, want)
		}
	}
}

func TestAPathLeadsThroughEveryListOnItsWay(t *testing.T) {
	var names []string
	path("turns.calls.name data.name").each(object, func(name gjson.Result) { names = append(names, name.Str) })
	if got := strings.Join(names, ","); got != "a,b,read" {
		t.Errorf("got %s", got)
	}
}
