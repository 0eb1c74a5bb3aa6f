// Package server is `woulddeny serve`: a live run, its HTTP face, and the watch on a rollout.
// docs/live.md describes the routes.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/woulddeny/woulddeny/enforce/desk"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/running"
	"github.com/woulddeny/woulddeny/internal/loopback"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/live"
	"github.com/woulddeny/woulddeny/server/console"
	"github.com/woulddeny/woulddeny/server/webguard"
)

// Options are what serve was asked to do.
type Options struct {
	Live  live.Options
	NATS  stream.Config
	Guard webguard.Guard
	// ApprovalAge is how long a GO lets the console promote a rollout.
	ApprovalAge time.Duration
	// Webhook is told of rollbacks.
	Webhook string
	// MetricsValues is how many agents, tools and rules /metrics names for each candidate.
	MetricsValues int
	Log           *slog.Logger
}

// Listen finds mistakes in the options, and takes the address for HTTP.
func (o Options) Listen(address string) (net.Listener, error) {
	if o.Live.Window < time.Second || o.Live.MaxBacklog < 1 {
		return nil, errors.New("--window must be at least 1s, and --max-backlog at least 1")
	}
	if o.MetricsValues < 0 || o.MetricsValues > report.MostSlices {
		return nil, fmt.Errorf("--metrics-values %d: use a number from 0 to %d", o.MetricsValues, report.MostSlices)
	}
	if o.NATS.Listen != "" && o.NATS.Token == "" && !loopback.Is(o.NATS.Listen) {
		return nil, fmt.Errorf("%s is not a loopback address; set WOULDDENY_NATS_TOKEN to listen there", o.NATS.Listen)
	}
	return o.Guard.Listen(address)
}

type server struct {
	Options
	folder   *evaluate.Folder
	live     *live.Service
	rollouts *rollout.Store
	// desk decides and records the calls that hooks and gateways ask about.
	desk   *desk.Desk
	poster poster
	// room bounds the bytes of requests in memory, and noRoom counts the requests that it turned away.
	room    *semaphore.Weighted
	noRoom  atomic.Int64
	watcher watcher
	history console.History
}

// Run keeps a live run going on the folder, and answers on the listener, until ctx ends or the live
// run has to be opened anew.
func Run(ctx context.Context, folder *evaluate.Folder, listener net.Listener, options Options) error {
	stopLending, err := folder.Lend()
	if err != nil {
		return err
	}
	defer stopLending()
	bus, err := connect(options.NATS, folder.Dir)
	if err != nil {
		return err
	}
	defer bus.Close()

	s := &server{Options: options, folder: folder, room: semaphore.NewWeighted(maxInMemory)}
	s.watcher.wanted, s.watcher.tallies = make(chan struct{}, 1), map[string]*running.Tally{}
	defer s.watcher.close()
	s.live, err = live.Open(ctx, options.Live, folder, bus, options.Log)
	if err != nil {
		return err
	}
	s.rollouts, err = rollout.Open(ctx, bus)
	if err != nil {
		return err
	}
	following, stopFollowing := context.WithCancel(ctx)
	defer stopFollowing()
	if err := s.openDesk(following); err != nil {
		return err
	}
	folder.BeforeVerdict = s.catchUp
	return s.serveUntilBroken(ctx, listener)
}

func (s *server) serveUntilBroken(ctx context.Context, listener net.Listener) error {
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case reason := <-s.live.Broken():
			stop(fmt.Errorf("%w: %s", errBroken, reason))
		case <-serving.Done():
		}
	}()
	err := s.serve(serving, listener)
	if ctx.Err() == nil && serving.Err() != nil {
		return context.Cause(serving)
	}
	return err
}

// connect reaches or embeds a NATS server, and tells the other commands on the data folder where it is.
func connect(config stream.Config, dataDir string) (*stream.Bus, error) {
	config.Dir = filepath.Join(dataDir, stream.DirName)
	config.Patient = true
	bus, err := stream.Connect(config)
	if err != nil {
		return nil, err
	}
	reachable := stream.Hosts(config.URL)
	if config.URL == "" && config.Listen != "" {
		reachable = bus.ClientURL()
	}
	if err := rollout.Advertise(dataDir, reachable); err != nil {
		bus.Close()
		return nil, err
	}
	return bus, nil
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	// The live run outlasts the listener, so that the last requests can still be stored.
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	closeDesk := sync.OnceValue(s.desk.Close)
	defer func() { _ = closeDesk() }() // on the ways out on which it has answered nothing
	// A rollback while serve was away must count before anything is judged.
	if err := s.saveRollbacks(ctx); err != nil {
		return err
	}
	ready := make(chan struct{})
	background.Go(func() { s.live.Run(working, func() { close(ready) }) })
	select {
	case <-ready:
	case <-ctx.Done():
		return nil
	}
	background.Go(func() { s.live.Every(working, 0, "watching the rollout", s.watch) })
	background.Go(func() { s.live.Every(working, rollbackInterval, "saving rollbacks", s.saveRollbacks) })
	background.Go(func() { s.live.Every(working, forgetInterval, "forgetting held calls", s.forgetHeld) })
	background.Go(func() { s.live.Every(working, time.Second, "calling the webhook", s.notify) })
	background.Go(func() { s.live.Every(working, time.Second, "keeping the console's history", s.remember) })
	s.Log.Info("listening", "url", s.Guard.URL(listener))
	err := webguard.Serve(ctx, listener, s.routes())
	err = errors.Join(err, closeDesk())
	// Judging the last calls lets the run be closed with its verdict.
	s.live.Covering(working)
	return err
}
