// Package duck is a thin, columnar way into DuckDB, in this process or through the process that holds the file.
//
// It stands in for duckdb-go's driver and appender, which box every value. On one core, BenchmarkAppend and
// BenchmarkScan each take about a third of the library's time: 25 against 73 ms to load 100,000 rows of five
// columns, and 21 against 63 ms to read them. The library also cannot lend a connection to another process.
package duck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Local is a database that this process holds.
type Local struct {
	db mapping.Database
	// attached says that the tables are in the catalog fileCatalog.
	attached bool
	// writing is full while a connection is in Write.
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
	local := &Local{writing: make(chan struct{}, 1)}
	var problem string
	if mapping.OpenExt(path, &local.db, config, &problem) == mapping.StateError {
		return nil, errors.New(problem)
	}
	return local, nil
}

// fileCatalog is the name that DuckDB would give the file woulddeny.duckdb, and so the one that queries know.
const fileCatalog = "woulddeny"

// Attach opens a database file, with the options that only DuckDB's ATTACH takes. No statement can then reach any
// other file.
func Attach(path, options string, settings map[string]string) (*Local, error) {
	settings = maps.Clone(settings)
	settings["temp_directory"] = path + ".tmp"
	local, err := Open("", settings)
	if err != nil {
		return nil, err
	}
	conn, err := local.Connect(context.Background())
	if err == nil {
		err = conn.Exec(fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb, %s); SET enable_external_access = false",
			quoted(path), fileCatalog, options))
		conn.Close()
	}
	if err != nil {
		return nil, errors.Join(err, local.Close())
	}
	local.attached = true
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
	conn := &Conn{link: c, ctx: ctx}
	if l.attached {
		if err := conn.Exec("USE " + fileCatalog); err != nil {
			conn.Close()
			return nil, err
		}
	}
	return conn, nil
}

type localLink struct {
	conn    mapping.Connection
	writing chan struct{}
	// tables are being appended to. They are flushed before the next statement.
	tables map[string]*table
}

// A table is the state of appending to one.
type table struct {
	appender mapping.Appender
	chunk    mapping.DataChunk
	kinds    []mapping.Type
	// block holds the long texts of chunk.
	block []byte
	// unflushed counts the bytes in the appender's buffer.
	unflushed int
}

// mostUnflushed bounds an appender's buffer, which DuckDB limits in rows, not bytes, and cannot spill to disk.
const mostUnflushed = 4 << 20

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
	l.discard()
	mapping.Disconnect(&l.conn)
}

// flush hands the appended rows to their tables.
func (l *localLink) flush() error {
	defer l.discard()
	for _, t := range l.tables {
		if mapping.AppenderFlush(t.appender) == mapping.StateError {
			return errors.New(mapping.AppenderError(t.appender))
		}
	}
	return nil
}

// discard ends all appending, and drops the rows that were not flushed.
func (l *localLink) discard() {
	for _, t := range l.tables {
		mapping.AppenderClear(t.appender)
		mapping.AppenderDestroy(&t.appender)
		mapping.DestroyDataChunk(&t.chunk)
	}
	clear(l.tables)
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
	t.chunk = mapping.CreateDataChunk(types)
	l.tables[name] = t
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
	size := chunk.textSize() + 1 // an empty block could not be pinned
	t.block = slices.Grow(t.block[:0], size)
	t.unflushed += size + 8*chunk.Rows*len(chunk.Columns)
	var pinned runtime.Pinner
	pinned.Pin(unsafe.SliceData(t.block))
	defer pinned.Unpin()
	for i, kind := range t.kinds {
		chunk.Columns[i].write(mapping.DataChunkGetVector(t.chunk, mapping.IdxT(i)), kind, &t.block)
	}
	mapping.DataChunkSetSize(t.chunk, mapping.IdxT(chunk.Rows))
	state := mapping.AppendDataChunk(t.appender, t.chunk)
	if state != mapping.StateError && t.unflushed > mostUnflushed {
		state = mapping.AppenderFlush(t.appender)
		t.unflushed = 0
	}
	if state == mapping.StateError {
		return errors.New(mapping.AppenderError(t.appender))
	}
	return nil
}

func (l *localLink) query(ctx context.Context, sql string, args []any, each func(*Chunk) error) error {
	if sql == rollback {
		l.discard()
	}
	if err := errors.Join(ctx.Err(), l.flush()); err != nil {
		return err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		mapping.Interrupt(l.conn)
		close(interrupted)
	})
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

// run executes the i-th of the statements.
func (l *localLink) run(all mapping.ExtractedStatements, i mapping.IdxT, args []any, each func(*Chunk) error) error {
	var statement mapping.PreparedStatement
	defer mapping.DestroyPrepare(&statement)
	if mapping.PrepareExtractedStatement(l.conn, all, i, &statement) == mapping.StateError {
		return errors.New(mapping.PrepareError(statement))
	}
	for n, arg := range args {
		var at mapping.IdxT
		if mapping.BindParameterIndex(statement, &at, strconv.Itoa(n+1)) == mapping.StateError {
			continue // this statement does not name the argument
		}
		if bind(statement, at, arg) == mapping.StateError {
			return fmt.Errorf("cannot pass a %T to DuckDB as $%d", arg, n+1)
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
	current, next := new(Chunk), new(Chunk)
	if err := readChunk(result, current); err != nil {
		return err
	}
	readAhead := make(chan error)
	for current.Rows > 0 {
		go func() { readAhead <- readChunk(result, next) }()
		err := each(current)
		// The result must outlive the reading, so wait for it even after an error.
		if err := cmp.Or(err, <-readAhead); err != nil {
			return err
		}
		current, next = next, current
	}
	return each(current)
}

func readChunk(result *mapping.Result, chunk *Chunk) (err error) {
	for i := mapping.IdxT(len(chunk.Columns)); i < mapping.ColumnCount(result); i++ {
		chunk.Columns = append(chunk.Columns, Column{Name: mapping.ColumnName(result, i)})
	}
	data := mapping.FetchChunk(*result)
	if data.Ptr == nil {
		chunk.Rows = 0
		if problem := mapping.ResultError(result); problem != "" {
			return errors.New(problem)
		}
		return nil
	}
	defer mapping.DestroyDataChunk(&data)
	chunk.Rows = int(mapping.DataChunkGetSize(data))
	for i := range mapping.IdxT(len(chunk.Columns)) {
		vector := mapping.DataChunkGetVector(data, i)
		err = errors.Join(err, chunk.Columns[i].read(vector, mapping.ColumnType(result, i), chunk.Rows))
	}
	return err
}
