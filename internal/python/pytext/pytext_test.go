package pytext

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/woulddeny/woulddeny/internal/jsontree"
)

func TestStr(t *testing.T) {
	for source, want := range map[string]string{
		`{"to":"a\nb","n":null}`:              `{'to': 'a\nb', 'n': None}`,
		`[true,false,-0,1.0,1e16,1e-5,1e999]`: `[True, False, 0, 1.0, 1e+16, 1e-05, inf]`,
		`["it's","' and \"","中\u200b\ud800"]`: `["it's", '\' and "', '中\u200b\ud800']`,
		`{"a":1,"b":2,"\u0061":[3]}`:          `{'a': [3], 'b': 2}`,
		` 9007199254740993 `:                  `9007199254740993`,
		`"as\tit is \ud83d\ude00"`:            "as\tit is 😀",
	} {
		if got := Str(jsontree.Parse(source)); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestEqual(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{`1`, `1.0`}: true, {`1`, `true`}: true, {`1`, `"1"`}: false, {`null`, `false`}: false,
		{`9007199254740993`, `9007199254740992.0`}: false,
		{`{"a":1,"b":[2]}`, `{"b":[2.0],"a":1}`}:   true,
		{`[1]`, `[1,2]`}:                           false,
	} {
		if a, b := jsontree.Parse(pair[0]), jsontree.Parse(pair[1]); Equal(a, b) != want || Equal(b, a) != want {
			t.Errorf("%s == %s should be %v", pair[0], pair[1], want)
		}
	}
}

func TestLayoutOmitsAndPlaces(t *testing.T) {
	text, places := Layout(jsontree.Parse(`{"to":"x","rows":[{"id":7}]}`),
		func(path string) bool { return path == "to" })
	last := places[len(places)-1]
	if text != `{'rows': [{'id': 7}]}` || last.Path != "rows[].id" || text[last.Start:last.End] != `'id': 7` {
		t.Fatalf("got %s with %v", text, places)
	}
}

func FuzzRepr(f *testing.F) {
	f.Add(`{"a":1,"b":[true,null,-0,1e999],"\u0061":{"c":"it's\n"}}`)
	f.Add(` ["\ud83d\ude00", "中\u200b", 1.50, "\ud800"] `)
	f.Fuzz(func(t *testing.T, source string) {
		if !utf8.ValidString(source) || !json.Valid([]byte(source)) || jsontree.Deeper(source, 200) {
			return
		}
		v := jsontree.Parse(source)
		repr := string(AppendRepr(nil, v))
		if laidOut, _ := Layout(v, nil); laidOut != repr || !utf8.ValidString(repr) {
			t.Fatalf("%s has the repr %q and the layout %q", source, repr, laidOut)
		}
		if !Equal(v, jsontree.Parse(source)) {
			t.Fatalf("%s differs from itself", source)
		}
	})
}
