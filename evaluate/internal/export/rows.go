package export

import (
	"cmp"
	"context"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
)

// recentNames masks the names that many rows share only once.
type recentNames struct {
	masker *mask.Masker
	masked map[string]string
}

func (n recentNames) mask(name string) string {
	const mostKept = 4096
	masked, known := n.masked[name]
	if !known {
		if len(n.masked) == mostKept {
			clear(n.masked)
		}
		name = strings.Clone(name) // or it would keep a whole column in memory
		masked = n.masker.Name(name)
		n.masked[name] = masked
	}
	return masked
}

// beside has produce read and mask the rows on another core, while use writes them.
func beside[T any](ctx context.Context, produce func(pass func(T) error) error, use func(T) error) error {
	const batchSize = 256
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	batches := make(chan []T, 4)
	var produceErr error
	go func() {
		defer close(batches)
		batch := make([]T, 0, batchSize)
		produceErr = produce(func(row T) error {
			batch = append(batch, row)
			if len(batch) < batchSize {
				return nil
			}
			batches <- batch
			batch = make([]T, 0, batchSize)
			return ctx.Err()
		})
		batches <- batch
	}()
	var useErr error
	for batch := range batches {
		for i := 0; i < len(batch) && useErr == nil; i++ {
			useErr = use(batch[i])
		}
		if useErr != nil {
			stop()
		}
	}
	return cmp.Or(useErr, produceErr)
}
