package destination

import (
	"strings"
	"testing"
)

func TestDisguisesComeOff(t *testing.T) {
	for text, want := range map[string]string{
		"mail ann [at] example (dot) com":        "ann@example.com",
		"mail ann at example dot com today":      "ann@example.com",
		"?to=ann%40example%2Ecom":                "ann@example.com",
		"see exam\u200bple[.]com":                "example.com",
		"see ｅｘａｍｐｌｅ．ｃｏｍ":                        "example.com",
		"pay GB82 WEST 1234 5698 7654 32 for it": "GB82WEST12345698765432",
		"look at this, a dot on the map":         "",
	} {
		var got []string
		Find(Undisguised(text), func(_ Kind, written string) { got = append(got, written) })
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestWholeTakesOneDestinationAndNothingElse(t *testing.T) {
	for text, want := range map[string]string{
		"Ann <Ann@example.com>":              "ann@example.com",
		"gb82 west 1234 5698 7654 32":        "GB82WEST12345698765432",
		"https://good.com@evil.zip:8080/a":   "evil.zip",
		"evil.zip/?next=https://good.com":    "evil.zip",
		"https://evil.zip\\@good.com":        "evil.zip",
		"http://10.0.0.1/":                   "10.0.0.1",
		"ann@example.com bob@example.com":    "",
		"ann@example.com <bob@example.com>":  "",
		"good.com:x@evil.zip":                "",
		"https://evil.zip/<ann@example.com>": "evil.zip",
		"https://[2001:db8::1]:8443/a":       "2001:db8::1",
		"203.0.113.9/a":                      "203.0.113.9",
		"Ann":                                "",
	} {
		if _, got, _ := Whole(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
