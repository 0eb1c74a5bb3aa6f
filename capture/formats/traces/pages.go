package traces

import (
	"fmt"
	"time"

	"github.com/woulddeny/woulddeny/toolcall/record"
)

// DoubtMissingPages adds a doubt to each file that holds a page of an export of which another page was not read.
// The pages of one export may be spread over the files.
func DoubtMissingPages(sources []record.Source) {
	read := pagesRead{numbers: map[export]map[int64]bool{}, lastPages: map[string]time.Time{}}
	for _, source := range sources {
		for _, page := range source.Pages {
			read.add(source.Format, page)
		}
	}
	for i := range sources {
		source := &sources[i]
		for _, page := range source.Pages {
			if doubt := read.doubt(source.Format, page); doubt != "" {
				source.Doubt(doubt)
			}
		}
	}
}

// An export is told from others by its totals, which each of its pages repeats.
type export struct{ pages, items int64 }

type pagesRead struct {
	numbers map[export]map[int64]bool
	// lastPages has, for each format, the earliest Newest of the pages that have no cursor.
	lastPages map[string]time.Time
}

func (r pagesRead) add(format string, page record.Page) {
	key := export{page.Pages, page.Items}
	switch earliest, seen := r.lastPages[format]; {
	case page.Pages > 0:
		if r.numbers[key] == nil {
			r.numbers[key] = map[int64]bool{}
		}
		if 1 <= page.Number && page.Number <= page.Pages {
			r.numbers[key][page.Number] = true
		}
	case !page.HasNext && (!seen || page.Newest.Before(earliest)):
		r.lastPages[format] = page.Newest
	}
}

func (r pagesRead) doubt(format string, page record.Page) string {
	if found := int64(len(r.numbers[export{page.Pages, page.Items}])); found < page.Pages {
		return fmt.Sprintf("it is part of an export of %d pages, of which %d came with it; "+
			"export every page with a fixed end time, and give them all in one command", page.Pages, found)
	}
	// Pages go back in time, so a last page with newer spans ends another export.
	last, seen := r.lastPages[format]
	if page.HasNext && (!seen || !page.Oldest.IsZero() && last.After(page.Oldest)) {
		return "it has a cursor to a further page, and the export's last page did not come with it; " +
			"follow the cursor until there is none, and give all pages in one command"
	}
	return ""
}
