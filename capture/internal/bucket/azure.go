package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// azure is a container behind Azure's own client. The Go CDK asks for __0x25__ in place of a name's %, and likewise
// for # and ?, so it cannot fetch such a blob unless it has written it.
type azure struct {
	client *container.Client
	// prefix is the Go CDK's option of that name.
	prefix string
}

func (a azure) size(ctx context.Context, key string) (int64, error) {
	properties, err := a.client.NewBlobClient(a.prefix+key).GetProperties(ctx, nil)
	if azureStatus(err) == http.StatusNotFound {
		return 0, nil
	}
	return valueOf(properties.ContentLength), err
}

func (a azure) page(ctx context.Context, prefix, token string) (entries []entry, next string, _ error) {
	options := &container.ListBlobsFlatOptions{Prefix: new(a.prefix + prefix), MaxResults: new(int32(pageSize))}
	if token != "" {
		options.Marker = &token
	}
	page, err := a.client.NewListBlobsFlatPager(options).NextPage(ctx)
	if err != nil {
		return nil, "", err
	}
	for _, item := range valueOf(page.Segment).BlobItems {
		entries = append(entries, entry{
			key:  strings.TrimPrefix(valueOf(item.Name), a.prefix),
			size: valueOf(valueOf(item.Properties).ContentLength),
		})
	}
	return entries, valueOf(page.NextMarker), nil
}

func (a azure) open(ctx context.Context, key string) (io.ReadCloser, error) {
	response, err := a.client.NewBlobClient(a.prefix+key).DownloadStream(ctx, nil)
	return response.Body, err
}

func (azure) isForbidden(err error) bool { return azureStatus(err) == http.StatusForbidden }

func azureStatus(err error) int {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return response.StatusCode
	}
	return 0
}

func valueOf[T any](optional *T) T { return *cmp.Or(optional, new(T)) }
