package duck

import (
	"context"
	"fmt"
	"maps"
	"strings"
)

// Copy writes all that the closed database at from holds into a new file. Options and settings are as for Attach.
func Copy(ctx context.Context, from, to, options string, settings map[string]string) error {
	settings = maps.Clone(settings)
	settings["temp_directory"] = to + ".tmp"
	local, err := Open("", settings)
	if err != nil {
		return err
	}
	defer local.Close()
	conn, err := local.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Exec(fmt.Sprintf(`ATTACH %s AS original (TYPE duckdb, READ_ONLY); ATTACH %s AS copied (TYPE duckdb, %s);
		COPY FROM DATABASE original TO copied; CHECKPOINT copied`, quoted(from), quoted(to), options))
}

// quoted is for ATTACH, which takes no argument for its path.
func quoted(path string) string { return "'" + strings.ReplaceAll(path, "'", "''") + "'" }
