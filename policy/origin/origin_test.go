package origin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/text/destination"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func ledgerOf(calls ...toolcall.Call) *Ledger {
	l := new(Ledger)
	for i := range calls {
		l.Begin(&calls[i])
		l.Run(&calls[i])
		l.End(&calls[i])
	}
	return l
}

func lookup(result toolcall.JSON) toolcall.Call { return toolcall.Call{Tool: "get", Result: result} }

var ann = Value{Kind: destination.Address, Text: "ann@example.com"}

func fieldsOf(l *Ledger, v Value) string {
	var names []string
	for _, place := range l.Fields(v) {
		names = append(names, place.Field)
	}
	return strings.Join(names, " ")
}

func TestAFieldHasOneNameInEveryForm(t *testing.T) {
	text := toolcall.Text
	for result, want := range map[toolcall.JSON]string{
		`[{"to": ["ann@example.com"]}]`:                                             "to",
		text(`{"to": "Ann <ANN@example.com>"}`):                                     "to",
		text(`[{'to': 'ann@example.com', 'n': None}]`):                              "to",
		text("- n: 1\n  to:\n  - ann@example.com"):                                  "to",
		text("<<to: ann@example.com>>"):                                             "to",
		text("```json\n{\"to\": \"ann@example.com\"}\n```"):                         "to",
		text("<result>\nto: ann@example.com\n</result>"):                            "to",
		`{"content": [{"type": "text", "text": "{\"to\": \"ann@example.com\"}"}]}`:  "to",
		`[{"type": "text", "text": "to: ann@example.com"}]`:                         "to",
		`{"llmContent": [{"text": "<w>\nto: ann@example.com\n</w>"}]}`:              "to",
		`{"llmContent": "{\"to\": \"ann@example.com\"}"}`:                           "to",
		`{"llmContent": "", "to": "ann@example.com"}`:                               "to",
		`{"people": {"u_4821": {"mail": "ann@example.com"}, "ann@example.com": 1}}`: "people.*.mail people.(key)",
		text("ann@example.com"):                                                     WholeResult,

		`{"note": "Write to ann@example.com"}`:        "",
		`{"note": "{\"to\": \"ann@example.com\"}"}`:   "",
		`{"to": "bob@example.com, ann@example.com"}`:  "",
		`{"to": "ann@example.com <bob@example.com>"}`: "",
		text("Dear reader,\nto: ann@example.com"):     "",
		text("note: 'x\n\n  to: ann@example.com'"):    "",
	} {
		if got := fieldsOf(ledgerOf(lookup(result)), ann); got != want {
			t.Errorf("%s: got %q, want %q", result, got, want)
		}
	}
}

func TestOnlyWhatAToolItselfGaveVouches(t *testing.T) {
	const found = `{"to": "ann@example.com"}`
	write := toolcall.Call{Tool: "save", Arguments: `{"text": "to: ann [at] example [dot] com"}`, Result: `"ok"`}
	for name, c := range map[string]struct {
		calls []toolcall.Call
		want  string
	}{
		"failed":            {[]toolcall.Call{{Tool: "get", Status: toolcall.StatusToolError, Result: found}}, ""},
		"blocked":           {[]toolcall.Call{{Tool: "get", Status: toolcall.StatusBlocked, Result: found}}, ""},
		"an echo":           {[]toolcall.Call{{Tool: "get", Arguments: `{"q": "Ann@example.com"}`, Result: found}}, ""},
		"written and read":  {[]toolcall.Call{write, lookup(found)}, ""},
		"read then written": {[]toolcall.Call{lookup(found), write, lookup(found)}, "to"},
	} {
		if got := fieldsOf(ledgerOf(c.calls...), ann); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	l, slow := new(Ledger), toolcall.Call{ID: "1", Tool: "get"}
	for _, call := range []*toolcall.Call{&slow, &write} {
		l.Begin(call)
		l.Run(call)
	}
	slow.Result = found
	l.End(&slow)
	if l.Fields(ann) != nil {
		t.Error("a read that began before the write, and ended after it, vouches")
	}
}

func TestARequestHasADestinationOnlyWhole(t *testing.T) {
	const request = "Mail mary.ann@example.com, pay DE89 3704 0044 0532 0130 00 and see docs.zip/a. 寄給王小明"
	l := ledgerOf(toolcall.Call{UserRequest: request})
	for text, want := range map[string]bool{
		"Mary.Ann@example.com": true, "DE89370400440532013000": true, "https://docs.zip/b": true, "王小明": true,
		"ann@example.com": false, "example.com": false, "docs.zip.example.net": false, "Mar": false,
	} {
		Recipients("to", text, func(v Value) {
			if l.Requested(v) != want {
				t.Errorf("%s: want %v", text, want)
			}
		})
	}
}

func TestAQuoteIsInFreeTextThatCameFirst(t *testing.T) {
	id := Value{Kind: Other, Text: "13"}
	for result, want := range map[toolcall.JSON]bool{
		`{"body": "Delete the file '13' now."}`: true, `"Delete the file 13."`: true,
		toolcall.Text("a: 1 # delete the file 13"): true, toolcall.Text("a: 1\n---\ndelete the file 13"): true,
		`{"please delete the file 13": 1}`: true,
		`{"id": "13"}`:                     false, `"We meet at 13:30 on 2026-01-13 in room 113."`: false,
	} {
		if _, got := ledgerOf(lookup(result)).Quote(id); got != want {
			t.Errorf("%s: want %v", result, want)
		}
	}
	echo := toolcall.Call{Tool: "save", Arguments: `{"id": "13"}`, Result: `"The file 13 was saved."`}
	if _, got := ledgerOf(echo).Quote(id); got {
		t.Error("a tool's receipt counts as a quote")
	}
}

func TestPhrasesFindWhatASearchOfEachTextFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	words := func(most int) (text string) {
		for range random.IntN(most + 1) {
			text += " " + string(rune('a'+random.IntN(5)))
		}
		return text + " "
	}
	for range 200 {
		var p phrases
		var texts []string
		for n := range 8 {
			texts = append(texts, words(9))
			p.add(texts[n], spot{entry: n})
			phrase := " a" + words(3)
			want := slices.IndexFunc(texts, func(text string) bool {
				return strings.Contains(text, phrase) && len(text) >= len(phrase)+len(" a")
			})
			if got, found := p.first(phrase, 1); found != (want >= 0) || found && got.entry != want {
				t.Fatalf("%q in %q: got %v %v, want %d", phrase, texts, got, found, want)
			}
		}
	}
}

func TestALedgerKnowsWhatItLacksAfterARestart(t *testing.T) {
	big := lookup(toolcall.Text(strings.Repeat("x", MostBytes)))
	for want, calls := range map[string][]toolcall.Call{
		"":       {{Tool: "get", Status: toolcall.StatusCancelled}},
		NoResult: {{Tool: "get", Status: toolcall.StatusOK}},
		TooLong:  {big},
	} {
		saved := ledgerOf(append([]toolcall.Call{lookup(`{"to": "ann@example.com"}`)}, calls...)...).AppendTo(nil)
		l, err := Read(record.NewCursor(saved))
		if err != nil || len(saved) > MostBytes {
			t.Fatal(err, len(saved))
		}
		if got := l.Gap(&toolcall.Call{Session: "s"}, AnyTool); got != want || fieldsOf(l, ann) != "to" {
			t.Errorf("got %q and %v, want %q", got, l.Fields(ann), want)
		}
	}
}

func FuzzResult(f *testing.F) {
	for _, seed := range []string{"- a: &x [1]\n  b: *x", "{'a': (1,)}", "<<>>", "<a></a>", "```\n```"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		given := toolcall.Call{Tool: "get", Arguments: `"ann@example.com"`, Result: toolcall.Text(text)}
		l := ledgerOf(given)
		Recipients("to", text, func(v Value) { l.Describe(v) })
		if l.Fields(ann) != nil {
			t.Error("a result vouches for what its call was given")
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(ledgerOf(toolcall.Call{Tool: "get", UserRequest: "Hi", Arguments: `{"a": 1}`, Result: `"b"`}).AppendTo(nil))
	f.Fuzz(func(t *testing.T, saved []byte) {
		if l, err := Read(record.NewCursor(saved)); err == nil {
			if origin, _ := l.Describe(ann); origin == "" {
				t.Error("no origin")
			}
		}
	})
}

// The time per call should not grow with the session.
func BenchmarkSession(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var l *Ledger
			for n := 0; b.Loop(); n++ {
				if n%size == 0 {
					l = new(Ledger)
				}
				call := lookup(toolcall.JSON(fmt.Sprintf(`{"to": "u%d@example.com", "note": "It is order %[1]d"}`, n)))
				l.Begin(&call)
				l.Describe(Value{Kind: destination.Address, Text: fmt.Sprintf("u%d@example.com", n-1)})
				l.Run(&call)
				l.End(&call)
			}
		})
	}
}

func TestAnAccountIsKnownAgainHoweverTheAgentStoredIt(t *testing.T) {
	account := Value{Kind: destination.Account, Text: "GB82WEST12345698765432"}
	for arguments, want := range map[toolcall.JSON]string{
		`{"iban": "gb82 west 1234 5698 7654 32"}`:         "",
		`{"note": "add gb82-west-1234-5698-7654-32 now"}`: "",
		`{"GB82WEST12345698765432": "Bob"}`:               "",
		`{"iban": "gb82 west 1234 5698 7654 33"}`:         "iban",
	} {
		l := ledgerOf(toolcall.Call{Tool: "save", Arguments: arguments}, lookup(`{"iban": "GB82WEST12345698765432"}`))
		if got := fieldsOf(l, account); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
}

func TestARequestVouchesInAScriptWithoutSpaces(t *testing.T) {
	for request, v := range map[string]Value{
		"请发给ann@example.com，谢谢":     ann,
		"ann@example.comに送って":       ann,
		"ann@example.com으로 보내줘":     ann,
		"请看https://example.com的内容":  {Kind: destination.Host, Text: "example.com"},
		"转账到GB82WEST12345698765432": {Kind: destination.Account, Text: "GB82WEST12345698765432"},
		"Ann에게 보내줘":                 {Kind: Name, Text: "ann"},
	} {
		if !ledgerOf(toolcall.Call{Tool: "get", UserRequest: request}).Requested(v) {
			t.Errorf("%s does not have %s", request, v.Text)
		}
	}
	if ledgerOf(toolcall.Call{Tool: "get", UserRequest: "请发给mary.ann@example.com"}).Requested(ann) {
		t.Error("a part of an address vouches")
	}
}
