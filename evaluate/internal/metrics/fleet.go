package metrics

import (
	"cmp"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// A fleet counts what the change does to each developer, repository and mode.
type fleet struct {
	rows map[fleetKey]*report.FleetRow
	// open has the rows that the session under way has been counted in.
	open []*report.FleetRow
}

// fleetKey names a row in one of the three tables.
type fleetKey struct {
	table int
	name  string
}

func (f *fleet) add(who *decided.Coding, o, base *engine.Outcome, unchanged bool, sign int) {
	if f.rows == nil {
		f.rows = map[fleetKey]*report.FleetRow{}
	}
	now, before := strictnessOf(o), strictnessOf(base)
	for table, name := range [...]string{who.Developer, who.Repository, who.Mode} {
		key := fleetKey{table, name}
		if f.rows[key] == nil {
			f.rows[key] = new(report.FleetRow)
		}
		row := f.rows[key]
		if !slices.Contains(f.open, row) {
			f.open = append(f.open, row)
			row.Sessions += sign
		}
		row.Calls += sign
		switch {
		case unchanged:
		case !o.Evaluated():
			row.Undecided += sign
		case now == denies && before != denies:
			row.NewlyDenied += sign
		case now == asks && before == allows:
			row.NewlyAsked += sign
		case now < before:
			row.Loosened += sign
		}
	}
}

func (f *fleet) endSession() { f.open = f.open[:0] }

// tables has the rows that the change hits hardest first. It is nil for a run on other policies.
func (f *fleet) tables(masker *mask.Masker) *report.Fleet {
	var tables [3][]report.FleetRow
	for key, counted := range f.rows {
		if row := *counted; row.Calls > 0 {
			row.Name = masker.Name(cmp.Or(key.name, report.NotRecorded))
			tables[key.table] = append(tables[key.table], row)
		}
	}
	if tables[0] == nil {
		return nil
	}
	for i, rows := range tables {
		slices.SortFunc(rows, func(a, b report.FleetRow) int {
			return cmp.Or(cmp.Compare(b.Burden(), a.Burden()),
				cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
		})
		tables[i] = rows[:min(report.MostSlices, len(rows))]
	}
	return &report.Fleet{ByDeveloper: tables[0], ByRepository: tables[1], ByMode: tables[2]}
}
