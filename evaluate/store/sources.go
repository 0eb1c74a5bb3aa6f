package store

import (
	"encoding/json"
	"time"

	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// addSources notes what was found in each file, in place of an earlier reading of the same one.
func (i *Import) addSources(sources []record.Source) error {
	if len(sources) == 0 {
		return nil
	}
	readings := make([]map[string]any, len(sources))
	for n, s := range sources {
		readings[n] = map[string]any{"path": s.Path, "calls": s.Calls, "rejected": s.Rejected, "dropped": s.Dropped}
	}
	if err := i.store.conn.Exec(sql("forget_sources"), i.First, toJSON(readings)); err != nil {
		return err
	}
	rows := i.store.conn.Appender("sources")
	for _, source := range sources {
		// What was lost has no time, and may be later than the last good call.
		if source.HasGaps() && source.Last.Before(i.now) {
			source.Last = i.now
		}
		rows.Text(source.Path).Int(source.FirstSlot).Time(i.now).Time(source.Last).Text(toJSON(source))
		if err := rows.End(); err != nil {
			return err
		}
	}
	return rows.Flush()
}

// Sources lists where the stored traffic since a time came from.
func (s *Store) Sources(since time.Time) ([]record.Source, error) {
	return s.readSources(sql("read_sources"), since)
}

func (s *Store) readSources(query string, args ...any) (sources []record.Source, err error) {
	err = s.conn.Each(func(row *duck.Row) error {
		var source record.Source
		if err := json.Unmarshal([]byte(row.Text()), &source); err != nil {
			return err
		}
		sources = append(sources, source)
		return nil
	}, query, args...)
	return sources, err
}
