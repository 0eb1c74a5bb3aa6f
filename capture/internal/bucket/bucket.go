// Package bucket lists and reads objects in Amazon S3, Google Cloud Storage and Azure Blob Storage.
// Credentials come from wherever each provider's own tools find them.
package bucket

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	_ "gocloud.dev/blob/gcsblob" // gs://
	_ "gocloud.dev/blob/s3blob"  // s3://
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
	// URL has no options. Place adds the endpoint or account, since each may have a bucket of that name.
	URL, Place string
	Size       int64
	// InFolder says that the user named a prefix, not only this object.
	InFolder bool

	store store
	key   string
}

// List finds the object that a URL names and all that lie below it, in the order of their names.
// The URL is SCHEME://BUCKET/KEY?OPTIONS, with the key as it is and not escaped.
func List(ctx context.Context, address string) ([]Object, error) {
	location, query, _ := strings.Cut(address, "?")
	scheme, path, _ := strings.Cut(location, "://")
	name, key, _ := strings.Cut(path, "/")
	if name == "" {
		return nil, fmt.Errorf("%s: name a bucket, as in %s://BUCKET/PREFIX", location, scheme)
	}
	root := scheme + "://" + name
	bucket, err := blob.OpenBucket(ctx, root+"?"+query)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	options, _ := url.ParseQuery(query) // as the library has read them
	s := storeOf(bucket, options)
	entries, err := find(ctx, s, key)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot be listed; check the name, region and credentials: %w", location, err)
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s: no object with content has that name or lies below it", location)
	}
	place := placeOf(scheme, options)
	objects := make([]Object, len(entries))
	for i, e := range entries {
		plain := root + "/" + e.key
		objects[i] = Object{
			URL: plain, Place: plain + place, Size: e.size, InFolder: len(entries) > 1 || e.key != key,
			store: s, key: e.key,
		}
	}
	return objects, nil
}

func storeOf(bucket *blob.Bucket, options url.Values) store {
	var client *container.Client
	if bucket.As(&client) && !options.Has("key") {
		return azure{client: client, prefix: options.Get("prefix")}
	}
	return portable{bucket}
}

// placeOf is the settings that choose among stores, as options. It is empty for Amazon's and Google's own.
func placeOf(scheme string, options url.Values) string {
	place := url.Values{}
	set := func(name string, defaults ...string) {
		if value := cmp.Or(options.Get(name), cmp.Or(defaults...)); value != "" {
			place.Set(name, value[strings.LastIndexByte(value, '@')+1:]) // without a password
		}
	}
	set("prefix")
	switch scheme {
	case "s3":
		set("endpoint", os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
		set("profile") // it may have an endpoint
	case "azblob":
		defaults := azureblob.NewDefaultServiceURLOptions()
		set("storage_account", defaults.AccountName)
		set("domain", defaults.StorageDomain)
	}
	return strings.TrimSuffix("?"+place.Encode(), "?")
}

// find passes over empty objects, which are how stores and their tools mark folders and finished jobs.
func find(ctx context.Context, s store, key string) ([]entry, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return below(ctx, s, key)
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	size, err := s.size(asking, key)
	if err != nil {
		return nil, err
	}
	entries, err := below(ctx, s, key+"/")
	if size == 0 || err != nil && (entries != nil || !s.isForbidden(err)) {
		return entries, err
	}
	// Somebody who may read an object need not have the right to list.
	return slices.Insert(entries, 0, entry{key: key, size: size}), nil
}

// below sorts the objects, since not every store does: S3's directory buckets do not.
func below(ctx context.Context, s store, prefix string) (entries []entry, _ error) {
	for token := ""; ; {
		asking, cancel := context.WithTimeout(ctx, patience)
		page, next, err := s.page(asking, prefix, token)
		cancel()
		if err != nil {
			return entries, err
		}
		entries = append(entries, slices.DeleteFunc(page, func(e entry) bool { return e.size == 0 })...)
		if next == "" {
			slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
			return entries, nil
		}
		token = next
	}
}
