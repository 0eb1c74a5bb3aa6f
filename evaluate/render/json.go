package render

import (
	"io"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/format"
)

func writeJSON(w io.Writer, r *report.Result, _ Options) error { return format.WriteJSON(w, r) }
