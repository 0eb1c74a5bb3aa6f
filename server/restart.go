package server

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// errBroken is how Run ends when only opening everything anew can help.
var errBroken = errors.New("the data folder or the streams must be opened anew")

// WithFolder opens a data folder for the length of use.
type WithFolder func(use func(*evaluate.Folder) error) error

// KeepRunning is Run, which it starts again on the same address whenever the live run asks for that, as after a full
// disk. Only a failure of the first start is returned: later ones are tried again.
func KeepRunning(ctx context.Context, withFolder WithFolder, listener net.Listener, options Options) error {
	runOn := func(listener net.Listener) error {
		defer listener.Close()
		return withFolder(func(folder *evaluate.Folder) error { return Run(ctx, folder, listener, options) })
	}
	err := runOn(listener)
	if !errors.Is(err, errBroken) {
		return err
	}
	address := listener.Addr().String()
	for pause := 100 * time.Millisecond; err != nil && ctx.Err() == nil; pause = time.Second {
		options.Log.Warn("starting again", "reason", err)
		stream.Sleep(ctx, pause)
		if listener, err = options.Listen(address); err == nil {
			err = runOn(listener)
		}
	}
	return nil
}
