// Package bucket lists and reads objects in Amazon S3, Google Cloud Storage and Azure Blob Storage.
// Credentials come from wherever each provider's own tools find them.
package bucket

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob" // azblob://
	_ "gocloud.dev/blob/gcsblob"   // gs://
	_ "gocloud.dev/blob/s3blob"    // s3://
	"gocloud.dev/gcerrors"
)

// patience is how long a store may be silent.
const patience = time.Minute

var errSilent = fmt.Errorf("the store sent nothing for %v", patience)

// IsURL reports whether a path names objects in a bucket.
func IsURL(path string) bool {
	scheme, _, found := strings.Cut(path, "://")
	return found && (scheme == "s3" || scheme == "gs" || scheme == "azblob")
}

// Object is one object in a bucket.
type Object struct {
	// URL has no options, so it is the same however the object was reached.
	URL  string
	Size int64
	// InFolder says that the user named a prefix, not this object.
	InFolder bool

	bucket *blob.Bucket
	key    string
}

// List finds the object that a URL names, or else all that lie below it, in the order of their names.
// The URL is SCHEME://BUCKET/KEY?OPTIONS, with the key as it is and not escaped.
func List(ctx context.Context, url string) ([]Object, error) {
	location, options, _ := strings.Cut(url, "?")
	scheme, path, _ := strings.Cut(location, "://")
	name, key, _ := strings.Cut(path, "/")
	if name == "" {
		return nil, fmt.Errorf("%s: name a bucket, as in %s://BUCKET/PREFIX", location, scheme)
	}
	root := scheme + "://" + name
	bucket, err := blob.OpenBucket(ctx, root+"?"+options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	objects, err := store{bucket: bucket, root: root}.find(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot be listed; check the name, region and credentials: %w", location, err)
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s: no object with content has that name or lies below it", location)
	}
	return objects, nil
}

type store struct {
	bucket *blob.Bucket
	root   string
}

func (s store) object(key string, size int64) Object {
	return Object{URL: s.root + "/" + key, Size: size, bucket: s.bucket, key: key}
}

// find passes over empty objects, which are how stores and their tools mark folders and finished jobs.
func (s store) find(ctx context.Context, key string) ([]Object, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return s.below(ctx, key)
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	attributes, err := s.bucket.Attributes(asking, key)
	switch {
	case err == nil && attributes.Size > 0:
		return []Object{s.object(key, attributes.Size)}, nil
	case err == nil || gcerrors.Code(err) == gcerrors.NotFound:
		return s.below(ctx, key+"/")
	}
	return nil, err
}

// below goes by the pages' tokens. The library's iterator ends with io.EOF, and so does a connection that is cut.
func (s store) below(ctx context.Context, prefix string) (objects []Object, _ error) {
	const pageSize = 1000
	for token := blob.FirstPageToken; len(token) > 0; {
		asking, cancel := context.WithTimeout(ctx, patience)
		entries, next, err := s.bucket.ListPage(asking, token, pageSize, &blob.ListOptions{Prefix: prefix})
		cancel()
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.Size > 0 {
				object := s.object(entry.Key, entry.Size)
				object.InFolder = true
				objects = append(objects, object)
			}
		}
		token = next
	}
	return objects, nil
}
