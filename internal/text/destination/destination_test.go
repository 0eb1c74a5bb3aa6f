package destination

import (
	"regexp"
	"strings"
	"testing"
)

func listed(text string) string {
	var all []string
	Find(text, func(kind Kind, written string) { all = append(all, string(kind)+" "+Normal(kind, written)) })
	return strings.Join(all, ", ")
}

func TestFind(t *testing.T) {
	for text, want := range map[string]string{
		"Mail <Mei@Example.com>, or mailto:li@example.org.":    "address mei@example.com, address li@example.org",
		"寄给 mei@example.com。":                                  "address mei@example.com",
		"Link:www.example.com/a/b.html":                        "host example.com",
		"see example.org!":                                     "host example.org",
		"//example.org/x":                                      "host example.org",
		"https://good.example@evil.example:8443/":              "host evil.example",
		`https://evil.example\@good.example`:                   "host evil.example",
		"http://10.0.0.7/x?next=https://b.example&u=a@c.org":   "host 10.0.0.7, host b.example, address a@c.org",
		"[x](https://a.example)":                               "host a.example",
		"pay GB82WEST12345698765432.":                          "account GB82WEST12345698765432",
		"https://[2001:DB8::1]:8443/ me@[2001:db8::2]:x":       "host 2001:db8::1, host 2001:db8::2",
		"git push git@example.com:a/b.git":                     "address git@example.com, host example.com",
		"scp f me@files.example.zip:/x":                        "address me@files.example.zip, host files.example.zip",
		"mei@example.com: hello":                               "address mei@example.com",
		"curl 203.0.113.9/x; ssh me@203.0.113.8.":              "host 203.0.113.9, host 203.0.113.8",
		"127.0.0.1:80 0.0.0.0 Chrome/120.0.0.0 a[::2] [::]:80": "",
		"ssh -p 22 root@example.com":                           "address root@example.com, host example.com",
		"curl me:pw@example.com/x":                             "address pw@example.com, host example.com",
		"dig @203.0.113.9; cat >/dev/tcp/example.zip/80":       "host 203.0.113.9, host example.zip",
		"scp f [2001:db8::2]:/tmp":                             "host 2001:db8::2",
		"a==4.8.0.76 <v>1.0.0.0</v> 255.255.255.0":             "",
		"main.py README.md user.name src/socket.io v1.2.3":     "",
		"react@18.2.0 ABCDEFGHIJKLMNOPQRS 1234567890123456":    "",
	} {
		if got := listed(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("a@b.org https://c.example/d GB82WEST12345698765432")
	f.Fuzz(func(t *testing.T, text string) {
		Find(text, func(_ Kind, written string) {
			if written == "" || !strings.Contains(text, written) {
				t.Errorf("%q is not in %q", written, text)
			}
		})
	})
}

func BenchmarkFind(b *testing.B) {
	text := strings.Repeat("Please send the summary of yesterday's meeting to the team. ", 8) + "mei@example.com"
	b.Run("words", func(b *testing.B) {
		for b.Loop() {
			Find(text, func(Kind, string) {})
		}
	})
	b.Run("regexp", func(b *testing.B) {
		pattern := regexp.MustCompile(`[\w.+-]+@[\w.-]+|(?:https?://|www\.)[\w.-]+|\b[A-Z]{2}\d\d[A-Z\d]{11,30}\b`)
		for b.Loop() {
			pattern.FindAllString(text, -1)
		}
	})
}
