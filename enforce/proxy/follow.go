package proxy

import (
	"context"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// firstStateTime is how long a proxy that starts waits for the rollout's state.
const firstStateTime = 10 * time.Second

// Follow watches the rollout in NATS until ctx is done. It fails if the state cannot be read at the start,
// since a proxy must not guess what to enforce.
func Follow(ctx context.Context, config stream.Config, warn func(string, ...any)) (*rollout.Follower, error) {
	bus, err := connectPatiently(config)
	if err != nil {
		return nil, err
	}
	starting, cancel := context.WithTimeout(ctx, firstStateTime)
	defer cancel()
	var follower *rollout.Follower
	// The last try's error is kept, since it says more than that time ran out.
	_ = stream.Retry(starting, func(error) {}, func() error {
		var states *rollout.Store
		states, err = rollout.Open(starting, bus)
		if err == nil {
			follower, err = states.Follow(ctx, warn)
		}
		return err
	})
	return follower, err
}
