package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/internal/stream"
)

// The keys of the rollout. Stored state and running proxies depend on their spelling.
const (
	stateKey      = "rollout"
	teamsKey      = "teams"
	healthKey     = "health"
	heldPrefix    = "held."
	historyPrefix = "history."
	oncePrefix    = "once."
)

// addressFile is where serve tells other commands on its data folder how to reach NATS.
const addressFile = "nats.url"

// Advertise notes in a data folder where the rollout lives. The URL is empty if other processes cannot reach it.
func Advertise(dataDir, natsURL string) error {
	return os.WriteFile(filepath.Join(dataDir, addressFile), []byte(natsURL), 0o600)
}

// Connect reaches the NATS server that config names, or else the one advertised in the data folder.
func Connect(config stream.Config, dataDir string) (*stream.Bus, error) {
	if config.URL == "" {
		advertised, _ := os.ReadFile(filepath.Join(dataDir, addressFile)) // missing until serve has run
		config.URL = string(advertised)
	}
	if config.URL == "" {
		return nil, errors.New("a rollout lives in NATS; " +
			"run `woulddeny serve --nats-listen ADDR` on this --data folder, or give --nats URL")
	}
	return stream.Connect(config)
}

// Store is the rollouts' keys in NATS. Its State and Change are the default rollout's, or the one that was Named.
type Store struct {
	kv   jetstream.KeyValue
	conn *nats.Conn
	name string
	// changed, if set, is called after each transition.
	changed func(context.Context)
}

// Open finds the bucket that serve has made.
func Open(ctx context.Context, bus *stream.Bus) (*Store, error) {
	kv, err := bus.JS.KeyValue(ctx, stream.Bucket)
	if err != nil {
		return nil, fmt.Errorf("cannot read the rollout from NATS (has `woulddeny serve` run on that server?): %w", err)
	}
	return &Store{kv: kv, conn: bus.Conn}, nil
}

// get leaves value as it is if the key does not exist.
func (s *Store) get(ctx context.Context, key string, value any) (revision uint64, err error) {
	entry, err := s.kv.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return entry.Revision(), json.Unmarshal(entry.Value(), value)
}

var errOvertaken = errors.New("someone else has just changed it; look again")

// update writes only if the key is still at that revision.
func (s *Store) update(ctx context.Context, key string, value any, revision uint64) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = s.kv.Update(ctx, key, data, revision)
	if errors.Is(err, jetstream.ErrKeyExists) {
		return errOvertaken
	}
	if errors.Is(err, nats.ErrMaxPayload) {
		return fmt.Errorf("the policies take %d bytes, which is more than the NATS server's max_payload", len(data))
	}
	return err
}

func (s *Store) put(ctx context.Context, key string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = s.kv.Put(ctx, key, data)
	return err
}

// list reads the values of all keys with a prefix.
func list[T any](ctx context.Context, s *Store, prefix string) ([]T, error) {
	watcher, err := s.kv.Watch(ctx, prefix+"*", jetstream.IgnoreDeletes())
	if err != nil {
		return nil, err
	}
	defer func() { _ = watcher.Stop() }()
	values := []T{}
	for entry := range watcher.Updates() {
		if entry == nil { // the watcher has sent all that was there
			return values, nil
		}
		var value T
		if err := json.Unmarshal(entry.Value(), &value); err != nil {
			return nil, errors.New(entry.Key() + " cannot be read")
		}
		values = append(values, value)
	}
	return nil, cmp.Or(ctx.Err(), errors.New("NATS went away"))
}

// State is the current state.
func (s *Store) State(ctx context.Context) (state State, err error) {
	state, _, err = s.read(ctx)
	return state, err
}

// A Transition changes a state. It may add to the event in State.Last, which describes it.
type Transition func(*State) error

// Change applies a transition, unless another comes between.
func (s *Store) Change(ctx context.Context, by Author, transition Transition) (State, error) {
	state, revision, err := s.read(ctx)
	if err != nil {
		return state, err
	}
	if !state.Last.At.IsZero() {
		// The author of the last transition may have died before adding it to the history.
		if err := s.addToHistory(ctx, state.Last); err != nil {
			return state, err
		}
	}
	state.Last = by.event()
	state.Last.Rollout = s.name
	if err := transition(&state); err != nil {
		return state, err
	}
	if err := s.update(ctx, keyOf(stateKey, s.name), state, revision); err != nil {
		return state, err
	}
	if s.changed != nil {
		s.changed(ctx)
	}
	return state, s.addToHistory(ctx, state.Last)
}

func (s *Store) addToHistory(ctx context.Context, e Event) error {
	return s.put(ctx, fmt.Sprint(historyPrefix, e.At.UnixNano()), e)
}

// History lists every transition, and every decision on a held call.
func (s *Store) History(ctx context.Context) ([]Event, error) {
	events, err := list[Event](ctx, s, historyPrefix)
	slices.SortFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events, err
}
