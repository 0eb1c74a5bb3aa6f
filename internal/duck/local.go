// Package duck is a thin, columnar way into DuckDB. database/sql boxes every
// value, which on bulk loads and scans costs more than the database's own work.
package duck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Local is a database that this process holds.
type Local struct {
	db      mapping.Database
	writing chan struct{}
}

// Open opens a database file, or one in memory if path is empty.
func Open(path string, settings map[string]string) (*Local, error) {
	var config mapping.Config
	if mapping.CreateConfig(&config) == mapping.StateError {
		return nil, errors.New("DuckDB cannot start")
	}
	defer mapping.DestroyConfig(&config)
	// Nothing is ever downloaded.
	mapping.SetConfig(config, "autoinstall_known_extensions", "false")
	for name, value := range settings {
		if mapping.SetConfig(config, name, value) == mapping.StateError {
			return nil, fmt.Errorf("DuckDB refuses %s=%s", name, value)
		}
	}
	local, problem := &Local{writing: make(chan struct{}, 1)}, ""
	if mapping.OpenExt(path, &local.db, config, &problem) == mapping.StateError {
		return nil, errors.New(problem)
	}
	return local, nil
}

// Close checkpoints and closes the database, once its connections are closed.
func (l *Local) Close() error {
	mapping.Close(&l.db)
	return nil
}

// Connect opens a connection.
func (l *Local) Connect(ctx context.Context) (*Conn, error) {
	c := &localLink{writing: l.writing, tables: map[string]*table{}}
	if mapping.Connect(l.db, &c.conn) == mapping.StateError {
		return nil, errors.New("cannot connect to DuckDB")
	}
	return &Conn{c, ctx}, nil
}

type localLink struct {
	conn    mapping.Connection
	writing chan struct{}
	// tables are being appended to. They are flushed before the next statement.
	tables map[string]*table
}

type table struct {
	appender mapping.Appender
	chunk    mapping.DataChunk
	kinds    []mapping.Type
	block    []byte
	unsent   int
}

func (l *localLink) lock(ctx context.Context) error {
	select {
	case l.writing <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *localLink) unlock() { <-l.writing }

func (l *localLink) close() {
	_ = l.flush(true)
	mapping.Disconnect(&l.conn)
}

func (l *localLink) flush(discard bool) (err error) {
	for name, t := range l.tables {
		if !discard && err == nil && mapping.AppenderFlush(t.appender) == mapping.StateError {
			err = errors.New(mapping.AppenderError(t.appender))
		}
		mapping.AppenderClear(t.appender)
		mapping.AppenderDestroy(&t.appender)
		mapping.DestroyDataChunk(&t.chunk)
		delete(l.tables, name)
	}
	return err
}

func (l *localLink) open(name string) (*table, error) {
	t := new(table)
	if mapping.AppenderCreate(l.conn, "", name, &t.appender) == mapping.StateError {
		defer mapping.AppenderDestroy(&t.appender)
		return nil, errors.New(mapping.AppenderError(t.appender))
	}
	types := make([]mapping.LogicalType, mapping.AppenderColumnCount(t.appender))
	for i := range types {
		types[i] = mapping.AppenderColumnType(t.appender, mapping.IdxT(i))
		defer mapping.DestroyLogicalType(&types[i])
		t.kinds = append(t.kinds, mapping.GetTypeId(types[i]))
	}
	t.chunk, l.tables[name] = mapping.CreateDataChunk(types), t
	return t, nil
}

func (l *localLink) append(name string, chunk *Chunk) (err error) {
	t := l.tables[name]
	if t == nil {
		if t, err = l.open(name); err != nil {
			return err
		}
	}
	if len(chunk.Columns) != len(t.kinds) || chunk.Rows > ChunkSize {
		return fmt.Errorf("%d rows of %d columns do not fit %s", chunk.Rows, len(chunk.Columns), name)
	}
	mapping.DataChunkReset(t.chunk)
	size := 1
	for _, column := range chunk.Columns {
		for _, text := range column.Texts {
			size += len(text)
		}
	}
	t.block, t.unsent = slices.Grow(t.block[:0], size), t.unsent+size
	var pinned runtime.Pinner
	pinned.Pin(unsafe.SliceData(t.block))
	defer pinned.Unpin()
	for i, kind := range t.kinds {
		chunk.Columns[i].write(mapping.DataChunkGetVector(t.chunk, mapping.IdxT(i)), kind, &t.block)
	}
	mapping.DataChunkSetSize(t.chunk, mapping.IdxT(chunk.Rows))
	state := mapping.AppendDataChunk(t.appender, t.chunk)
	// The appender's own buffer is limited in rows, not bytes, and cannot spill to disk.
	if state != mapping.StateError && t.unsent > 4<<20 {
		state, t.unsent = mapping.AppenderFlush(t.appender), 0
	}
	if state == mapping.StateError {
		return errors.New(mapping.AppenderError(t.appender))
	}
	return nil
}

func (l *localLink) query(ctx context.Context, sql string, args []any, each func(*Chunk) error) error {
	if err := errors.Join(ctx.Err(), l.flush(sql == "ROLLBACK")); err != nil {
		return err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() { mapping.Interrupt(l.conn); close(interrupted) })
	err := l.runAll(sql, args, each)
	if !stop() {
		<-interrupted
		return ctx.Err()
	}
	return err
}

func (l *localLink) runAll(sql string, args []any, each func(*Chunk) error) error {
	var statements mapping.ExtractedStatements
	count := mapping.ExtractStatements(l.conn, sql, &statements)
	defer mapping.DestroyExtracted(&statements)
	if count == 0 {
		return errors.New(mapping.ExtractStatementsError(statements))
	}
	for i := range count - 1 {
		if err := l.run(statements, i, args, nil); err != nil {
			return err
		}
	}
	return l.run(statements, count-1, args, each)
}

func (l *localLink) run(statements mapping.ExtractedStatements, index mapping.IdxT, args []any, each func(*Chunk) error) error {
	var statement mapping.PreparedStatement
	defer mapping.DestroyPrepare(&statement)
	if mapping.PrepareExtractedStatement(l.conn, statements, index, &statement) == mapping.StateError {
		return errors.New(mapping.PrepareError(statement))
	}
	for i, arg := range args {
		var at mapping.IdxT
		if mapping.BindParameterIndex(statement, &at, fmt.Sprint(i+1)) != mapping.StateError && bind(statement, at, arg) == mapping.StateError {
			return fmt.Errorf("cannot pass a %T to DuckDB", arg)
		}
	}
	execute := mapping.ExecutePrepared
	if each != nil {
		execute = bindings.ExecutePreparedStreaming
	}
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if execute(statement, &result) == mapping.StateError {
		return errors.New(mapping.ResultError(&result))
	}
	if each == nil {
		return nil
	}
	return fetch(&result, each)
}

func bind(statement mapping.PreparedStatement, at mapping.IdxT, arg any) mapping.State {
	switch arg := arg.(type) {
	case nil:
		return mapping.BindNull(statement, at)
	case string:
		return bindings.BindVarcharLength(statement, at, arg, mapping.IdxT(len(arg)))
	case int64:
		return mapping.BindInt64(statement, at, arg)
	case float64:
		return mapping.BindDouble(statement, at, arg)
	case bool:
		return mapping.BindBoolean(statement, at, arg)
	}
	return mapping.StateError
}

// fetch streams a result, reading the next chunk while each has this one.
// The last chunk is empty, so that even a result without rows shows its columns.
func fetch(result *mapping.Result, each func(*Chunk) error) error {
	var chunks [2]Chunk
	err := readChunk(result, &chunks[0])
	for n, ahead := 0, make(chan error); err == nil; n++ {
		this := &chunks[n%2]
		if this.Rows == 0 {
			return each(this)
		}
		go func() { ahead <- readChunk(result, &chunks[(n+1)%2]) }()
		err = cmp.Or(each(this), <-ahead)
	}
	return err
}

func readChunk(result *mapping.Result, chunk *Chunk) (err error) {
	for i := mapping.IdxT(len(chunk.Columns)); i < mapping.ColumnCount(result); i++ {
		chunk.Columns = append(chunk.Columns, Column{Name: mapping.ColumnName(result, i)})
	}
	data := mapping.FetchChunk(*result)
	if chunk.Rows = 0; data.Ptr == nil {
		if problem := mapping.ResultError(result); problem != "" {
			return errors.New(problem)
		}
		return nil
	}
	defer mapping.DestroyDataChunk(&data)
	chunk.Rows = int(mapping.DataChunkGetSize(data))
	for i := range mapping.IdxT(len(chunk.Columns)) {
		err = errors.Join(err, chunk.Columns[i].read(mapping.DataChunkGetVector(data, i), mapping.ColumnType(result, i), chunk.Rows))
	}
	return err
}
