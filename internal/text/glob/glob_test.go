package glob

import (
	"testing"
	"unicode/utf8"
)

func TestGlob(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"fs/*", "fs/read/all"}: true, {"send_[", "send_["}: true, {"send_[!0-9]", "send_1"}: false,
		{"??", "工具"}: true, {"read_*", "Read_file"}: false, {"*a*b", "aXbab"}: true,
		{Escape("a*[b]?"), "a*[b]?"}: true, {Escape("a*"), "ab"}: false,
	} {
		if New(pair[0]).Match(pair[1]) != want {
			t.Errorf("%s on %s should be %v", pair[0], pair[1], want)
		}
	}
}

func FuzzGlob(f *testing.F) {
	f.Add("send_[!0-9]*", "send_mail")
	f.Add("[z-a]?[", "a*[b]?")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(name) {
			return
		}
		if New(pattern).Match(name) && !New("*"+pattern+"*").Match("工"+name+"具") {
			t.Fatalf("%q matches %q, but not between stars", pattern, name)
		}
		if New(Escape(pattern)).Match(name) != (pattern == name) {
			t.Fatalf("%q, escaped, is wrong about %q", pattern, name)
		}
		if !New(Escape(name)).Match(name) {
			t.Fatalf("%q, escaped, does not match itself", name)
		}
	})
}
