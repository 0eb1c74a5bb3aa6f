package report

import (
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
)

// Fleet is what a change to a coding agent's permissions does to each part of a team. Each table has the rows with the
// greatest Burden first.
type Fleet struct {
	ByDeveloper  []FleetRow `json:"by_developer"`
	ByRepository []FleetRow `json:"by_repository"`
	ByMode       []FleetRow `json:"by_mode"`
}

// NotRecorded names the row of the calls whose developer, repository or mode is not known.
const NotRecorded = "(not recorded)"

// FleetRow is one developer, repository or mode. Undecided leaves out the calls that the change cannot affect.
type FleetRow struct {
	Name        string `json:"name"`
	Sessions    int    `json:"sessions"`
	Calls       int    `json:"calls"`
	NewlyDenied int    `json:"newly_denied"`
	NewlyAsked  int    `json:"newly_asked"`
	Loosened    int    `json:"loosened"`
	Undecided   int    `json:"undecided"`
}

// Burden is how many new denials and prompts the row's mean session meets.
func (r FleetRow) Burden() float64 { return float64(r.NewlyDenied+r.NewlyAsked) / float64(r.Sessions) }

// Share is the part of the row's calls that is newly denied or asked about.
func (r FleetRow) Share() string {
	return human.Percent(float64(r.NewlyDenied+r.NewlyAsked) / float64(r.Calls))
}

// FleetTable is one of a fleet's, with what its rows are.
type FleetTable struct {
	Of   string
	Rows []FleetRow
}

// Tables lists those that tell something apart. The fleet may be nil.
func (f *Fleet) Tables() (all []FleetTable) {
	if f == nil {
		return nil
	}
	for _, table := range []FleetTable{
		{"Developer", f.ByDeveloper}, {"Repository", f.ByRepository}, {"Mode", f.ByMode},
	} {
		if len(table.Rows) > 1 {
			all = append(all, table)
		}
	}
	return all
}

// HardestHit names the first row of each table. It is empty if the change burdens nobody, or there is no fleet.
func (f *Fleet) HardestHit() string {
	var parts []string
	for _, table := range f.Tables() {
		if row := table.Rows[0]; row.Burden() > 0 {
			parts = append(parts, fmt.Sprintf("%s %s (%s a session, %s of calls)",
				strings.ToLower(table.Of), row.Name, human.Number(row.Burden()), row.Share()))
		}
	}
	if parts == nil {
		return ""
	}
	return "New denials and prompts fall hardest on " + strings.Join(parts, "; ") + "."
}
