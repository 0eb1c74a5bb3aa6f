package traces

import (
	"fmt"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func TestAnExportIsDoubtedUnlessAllItsPagesCameTogether(t *testing.T) {
	page := func(day int, meta string) string {
		return fmt.Sprintf(`{"data":[{"id":"%d","traceId":"t","type":"TOOL","name":"a",`+
			`"startTime":"2026-09-%02dT10:00:00Z"}],"meta":{%s}}`+"\n", day, day, meta)
	}
	numbered := func(number, items int) string {
		return page(number, fmt.Sprintf(`"page":%d,"totalItems":%d,"totalPages":2`, number, items))
	}
	const cursor = `"cursor":"abc"`
	for name, c := range map[string]struct {
		format  reader.Format
		files   []string
		doubted bool
	}{
		"one of two":              {Langfuse, []string{numbered(1, 2)}, true},
		"one page twice":          {Langfuse, []string{numbered(1, 2), numbered(1, 2)}, true},
		"pages of two exports":    {Langfuse, []string{numbered(1, 2), numbered(2, 3)}, true},
		"both in one file":        {Langfuse, []string{numbered(1, 2) + numbered(2, 2)}, false},
		"both in two files":       {Langfuse, []string{numbered(2, 2), numbered(1, 2)}, false},
		"a cursor not followed":   {Langfuse, []string{page(9, cursor), page(8, cursor)}, true},
		"a cursor followed":       {Langfuse, []string{page(8, ""), page(9, cursor)}, false},
		"an empty last page":      {Langfuse, []string{page(9, cursor), `{"data":[],"meta":{}}`}, false},
		"the end of a later one":  {Langfuse, []string{page(9, cursor), page(20, "")}, true},
		"Phoenix without its end": {Phoenix, []string{`{"data":[],"next_cursor":"a"}`}, true},
		"Phoenix with its end": {
			Phoenix, []string{`{"data":[],"next_cursor":"a"}`, `{"data":[],"next_cursor":null}`}, false,
		},
	} {
		var sources []record.Source
		for _, text := range c.files {
			sources = append(sources, readertest.Read(t, c.format.Read, text, nil).Source)
		}
		DoubtMissingPages(sources)
		if doubted := len(sources[0].Doubts) > 0; doubted != c.doubted {
			t.Errorf("%s: doubts %q", name, sources[0].Doubts)
		}
	}
}
