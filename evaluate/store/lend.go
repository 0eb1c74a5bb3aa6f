package store

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/woulddeny/woulddeny/internal/duck"
)

// databaseSocket is where the holder of the folder lends the database.
const databaseSocket = "serve.sock"

// atSocket calls use with the path of a socket in the folder, which only the folder's owner can reach.
func atSocket[T any](dir, name string, use func(network, path string) (T, error)) (none T, _ error) {
	const longestPath = 100 // of a Unix socket
	if path := filepath.Join(dir, name); len(path) <= longestPath {
		return use("unix", path)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return none, err
	}
	defer folder.Close()
	return use("unix", fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name))
}

// borrow reaches the database through the process that holds the folder, if that one lends it.
func (f *Folder) borrow() bool {
	dial := func() (net.Conn, error) { return atSocket(f.Dir, databaseSocket, net.Dial) }
	socket, err := dial()
	if err == nil {
		_ = socket.Close()
		f.db = duck.Remote(dial)
	}
	return err == nil
}

// Borrowed reports whether another process holds the folder.
func (f *Folder) Borrowed() bool {
	_, remote := f.db.(duck.Remote)
	return remote
}

// Lend lets other commands use the folder through this process, until stop is called.
func (f *Folder) Lend() (stop func(), err error) {
	local, ok := f.db.(*duck.Local)
	if !ok {
		return nil, fmt.Errorf("%s is held by another serve or review; stop that, or name another folder with --data",
			f.Dir)
	}
	path := filepath.Join(f.Dir, databaseSocket)
	_ = os.Remove(path) // left by a process that was killed
	listener, err := atSocket(f.Dir, databaseSocket, net.Listen)
	if err != nil {
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		local.Lend(ctx, listener)
	}()
	return func() {
		cancel()
		<-done
		_ = os.Remove(path)
	}, nil
}
