package bucket

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// serveBucket gives the options that lead to a bucket "logs" whose objects each hold their own name. It answers as
// much of Azure's and S3's protocols as reading takes, and lists one name a page, in the order given.
func serveBucket(t *testing.T, scheme string, listStatus int, names ...string) (options string) {
	for name, value := range map[string]string{
		"AZURE_STORAGE_SAS_TOKEN": "sig=none", "AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "none",
		"AWS_REGION": "us-east-1", "AWS_MAX_ATTEMPTS": "1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if _, key, _ := strings.Cut(r.URL.Path, "/logs/"); key != "" {
			if !slices.Contains(names, key) {
				w.WriteHeader(http.StatusNotFound)
			}
			fmt.Fprint(w, key)
			return
		}
		w.WriteHeader(listStatus)
		below := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !strings.HasPrefix(name, query.Get("prefix"))
		})
		at, _ := strconv.Atoi(query.Get("marker") + query.Get("continuation-token"))
		fmt.Fprint(w, "<List>")
		if at < len(below) {
			fmt.Fprintf(w, "<Blobs><Blob><Name>%[1]s</Name><Properties><Content-Length>1</Content-Length></Properties>"+
				"</Blob></Blobs><Contents><Key>%[1]s</Key><Size>1</Size>"+
				"<LastModified>2026-11-01T09:00:00Z</LastModified></Contents>"+
				"<NextMarker>%[2]d</NextMarker><NextContinuationToken>%[2]d</NextContinuationToken>", below[at], at+1)
		}
		fmt.Fprint(w, "</List>")
	}))
	t.Cleanup(server.Close)
	if scheme == "azblob" {
		return "?storage_account=shop&localemu=true&protocol=http&domain=" + server.Listener.Addr().String()
	}
	return "?use_path_style=true&endpoint=" + server.URL
}

func contentsBelow(t *testing.T, url string) (contents []string, _ error) {
	objects, err := List(t.Context(), url)
	for _, object := range objects {
		download := object.Download(t.Context())
		content, err := io.ReadAll(download)
		testkit.OK(t, err)
		testkit.OK(t, download.Close())
		contents = append(contents, string(content))
	}
	return contents, err
}

func TestEveryObjectIsReadInOrder(t *testing.T) {
	for _, scheme := range []string{"s3", "azblob"} {
		t.Run(scheme, func(t *testing.T) {
			options := serveBucket(t, scheme, http.StatusOK, "a%/c?", "a%", "a%/b#", "a%-old/d")
			got, err := contentsBelow(t, scheme+"://logs/a%"+options)
			if !slices.Equal(got, []string{"a%", "a%/b#", "a%/c?"}) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestAnObjectNeedsNoRightToList(t *testing.T) {
	for _, scheme := range []string{"s3", "azblob"} {
		for status, read := range map[int]bool{http.StatusForbidden: true, http.StatusBadRequest: false} {
			got, err := contentsBelow(t, scheme+"://logs/a"+serveBucket(t, scheme, status, "a"))
			if (err == nil) != read || read && len(got) != 1 {
				t.Errorf("%s, listing answers %d: got %q, %v", scheme, status, got, err)
			}
		}
	}
}

func TestObjectsOfOneNameInTwoStoresDiffer(t *testing.T) {
	for _, scheme := range []string{"s3", "azblob"} {
		here, there := serveBucket(t, scheme, http.StatusOK, "a"), serveBucket(t, scheme, http.StatusOK, "a")
		var places []string
		for _, url := range []string{"://logs/a" + here, "://logs/" + here, "://logs/a" + there} {
			objects, err := List(t.Context(), scheme+url)
			testkit.OK(t, err)
			places = append(places, objects[0].Place)
		}
		if places[0] != places[1] || places[0] == places[2] {
			t.Errorf("got %q", places)
		}
	}
}
