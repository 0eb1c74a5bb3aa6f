// Package erase takes sessions out of everything in a data folder: the streams, the spools and the database.
package erase

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/enforce/proxy"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Sessions erases, or with dryRun only finds. The database goes last, so a second attempt finds what the first did.
func Sessions(ctx context.Context, folder *evaluate.Folder, whose store.Whose, dryRun bool) (store.Erased, error) {
	if slices.Contains(whose.Sessions, "") || slices.Contains(whose.Principals, "") {
		return store.Erased{}, errors.New("--session and --principal each need a name")
	}
	whose = store.Whose{Sessions: withHashes(whose.Sessions), Principals: withHashes(whose.Principals)}
	found, err := store.Get(ctx, folder.Folder, func(s *store.Store) (store.Erased, error) {
		return s.FindErased(whose)
	})
	if err != nil || dryRun {
		return found, err
	}
	if folder.Borrowed() {
		return found, errors.New("erasing rewrites the data folder's files; stop serve or review first")
	}
	sessions := map[int64]bool{}
	for _, session := range whose.SessionKeys(found) {
		sessions[session] = true
	}
	if err := inStreams(ctx, folder, sessions); err != nil {
		return found, err
	}
	if err := inSpools(filepath.Join(folder.Dir, proxy.SpoolDirName), sessions, whose.Principals); err != nil {
		return found, err
	}
	if err := folder.With(ctx, func(s *store.Store) error { return s.Erase(whose) }); err != nil {
		return found, err
	}
	return found, folder.Rewrite(ctx)
}

// withHashes adds the names as the proxy records those that may be credentials.
func withHashes(names []string) []string {
	all := []string{}
	for _, name := range names {
		all = append(all, name, mcpwire.Hash(name))
	}
	return all
}

// inSpools erases in each folder below dir, of which there is one for each receiver.
func inSpools(dir string, sessions map[int64]bool, principals []string) error {
	unwanted := func(line []byte) bool {
		session, principal := gjson.GetBytes(line, "session").Str, gjson.GetBytes(line, "principal").Str
		return session != "" && sessions[record.SessionGroup(session)] || slices.Contains(principals, principal)
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		spool, err := capture.OpenSpool(filepath.Join(dir, entry.Name()), 0)
		if err != nil {
			return err
		}
		if err := spool.Erase(unwanted); err != nil {
			return err
		}
	}
	return err
}
