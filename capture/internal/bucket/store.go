package bucket

import (
	"context"
	"errors"
	"io"
	"net/http"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

const pageSize = 1000

// A store is one bucket.
type store interface {
	// size is 0 if there is no such object.
	size(ctx context.Context, key string) (int64, error)
	// page lists some of the objects with a prefix. The first page has no token, and none follows the last.
	page(ctx context.Context, prefix, token string) (entries []entry, next string, _ error)
	open(ctx context.Context, key string) (io.ReadCloser, error)
	isForbidden(err error) bool
}

type entry struct {
	key  string
	size int64
}

// portable is a store behind the Go CDK's own interface.
type portable struct{ bucket *blob.Bucket }

func (p portable) size(ctx context.Context, key string) (int64, error) {
	attributes, err := p.bucket.Attributes(ctx, key)
	switch {
	case gcerrors.Code(err) == gcerrors.NotFound:
		return 0, nil
	case err != nil:
		return 0, err
	}
	return attributes.Size, nil
}

// page does without the library's iterator. That ends with io.EOF, and so does a connection that is cut.
func (p portable) page(ctx context.Context, prefix, token string) (entries []entry, next string, _ error) {
	from := []byte(token)
	if token == "" {
		from = blob.FirstPageToken
	}
	objects, following, err := p.bucket.ListPage(ctx, from, pageSize, &blob.ListOptions{Prefix: prefix})
	for _, object := range objects {
		entries = append(entries, entry{key: object.Key, size: object.Size})
	}
	return entries, string(following), err
}

func (p portable) open(ctx context.Context, key string) (io.ReadCloser, error) {
	return p.bucket.NewReader(ctx, key, nil)
}

func (portable) isForbidden(err error) bool {
	var response interface{ HTTPStatusCode() int }
	if errors.As(err, &response) { // Amazon's
		return response.HTTPStatusCode() == http.StatusForbidden
	}
	return gcerrors.Code(err) == gcerrors.PermissionDenied || gcerrors.Code(err) == gcerrors.NotFound
}
