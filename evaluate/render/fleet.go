package render

import (
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// The fleet's view, for the terminal and in Markdown.

var fleetHeadings = []string{"Sessions", "Calls", "Newly denied", "Newly asked", "Loosened", "Undecided"}

func fleetCells(row report.FleetRow) (cells []string) {
	for _, n := range []int{row.Sessions, row.Calls, row.NewlyDenied, row.NewlyAsked, row.Loosened, row.Undecided} {
		cells = append(cells, human.Int(n))
	}
	return cells
}

// fleet is left out where the change touches nobody.
func (s *screen) fleet(f *report.Fleet) {
	const mostRows = 4
	var rows [][]string
	touched := false
	for _, table := range f.Tables() {
		rows = append(rows, append([]string{table.Of}, fleetHeadings...))
		for _, row := range firstOf(table.Rows, mostRows) {
			rows = append(rows, append([]string{"  " + human.Clip(row.Name, 32)}, fleetCells(row)...))
			touched = touched || row.NewlyDenied+row.NewlyAsked+row.Loosened+row.Undecided > 0
		}
		if rest := len(table.Rows) - mostRows; rest > 0 {
			blanks := make([]string, len(fleetHeadings))
			rows = append(rows, append([]string{"  and " + human.Int(rest) + " more"}, blanks...))
		}
	}
	if touched {
		s.WriteString(strings.Join(human.Table("", rows), "\n") + "\n\n")
	}
}

func (p *page) fleet(f *report.Fleet) {
	tables := f.Tables()
	if tables == nil {
		return
	}
	p.line("<details><summary>By developer, repository and mode</summary>\n")
	for _, table := range tables {
		p.row(append([]string{table.Of}, fleetHeadings...)...)
		p.line("|---|%s", strings.Repeat("--:|", len(fleetHeadings)))
		for _, row := range firstOf(table.Rows, p.rows) {
			p.row(append([]string{code(row.Name, 60)}, fleetCells(row)...)...)
		}
		p.line("")
	}
	p.line("</details>\n")
}
