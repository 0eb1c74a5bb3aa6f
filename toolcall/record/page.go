package record

import "time"

// A Page is one answer of an API that exports in pages. It has either a number or a cursor to the next.
type Page struct {
	// Pages and Items are the export's totals. They are 0 if it goes by cursors.
	Number, Pages, Items int64
	HasNext              bool
	// Oldest and Newest are the times of its content, if the API sorts by them.
	Oldest, Newest time.Time
}
