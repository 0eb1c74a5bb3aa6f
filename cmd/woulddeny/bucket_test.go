//go:build interop

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"golang.org/x/sync/errgroup"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// startS3 gives the address of a real S3-compatible server, and its bucket "logs".
func startS3(t *testing.T) (address string, bucket *blob.Bucket) {
	const user, password = "tester", "not-a-real-secret"
	for name, value := range map[string]string{
		"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off",
		"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password, "AWS_REGION": "us-east-1",
		"AWS_MAX_ATTEMPTS":          "1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	address = freeAddress(t)
	startDaemon(t, "minio", "server", t.TempDir(), "--address", address, "--certs-dir", t.TempDir())
	bucket, err := blob.OpenBucket(t.Context(), "s3://logs?use_path_style=true&endpoint=http://"+address)
	testkit.OK(t, err)
	var client *s3.Client
	bucket.As(&client)
	eventually(t, "the bucket is made", func() bool {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("logs")})
		return err == nil
	})
	return address, bucket
}

// faultyWay passes requests on to a server. While fault names one, it spoils the answers.
func faultyWay(t *testing.T, address string, fault *atomic.Value) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.FlushInterval = -1
	proxy.ModifyResponse = func(r *http.Response) error {
		isLast := strings.HasSuffix(r.Request.URL.Path, "last.jsonl") && r.Request.Method == http.MethodGet
		switch name := fault.Load(); {
		case name == "cut after a whole line" && isLast:
			whole, _ := io.ReadAll(r.Body)
			half := whole[:bytes.LastIndexByte(whole[:len(whole)/2], '\n')+1]
			r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(half), iotest.ErrReader(io.ErrClosedPipe)))
		case name == "forbidden" && isLast, name == "second page" && r.Request.URL.Query().Has("continuation-token"):
			r.StatusCode = http.StatusForbidden
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault.Load() == "hang up on the second page" && r.URL.Query().Has("continuation-token") {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return "?use_path_style=true&endpoint=" + server.URL
}

func TestInteropTrafficIsReadFromABucket(t *testing.T) {
	address, bucket := startS3(t)
	const small = 1010 // a page of a listing has 1,000
	objects := map[string]string{
		"all/day/_SUCCESS": "", "all/day/README.md": "# Logs", "all/day/last.jsonl": sessionsOf("read", 2000, 2400),
		"all-old/not read.jsonl": sessionsOf("rm", 3000, 3400),
	}
	for n := range small {
		objects[fmt.Sprintf("all/%04d.jsonl", n)] = sessionsOf("read", n, n+1)
	}
	var writing errgroup.Group
	writing.SetLimit(8)
	for key, content := range objects {
		writing.Go(func() error { return bucket.WriteAll(t.Context(), key, []byte(content), nil) })
	}
	testkit.OK(t, writing.Wait())
	fault := new(atomic.Value)
	options := faultyWay(t, address, fault)
	// A limit on rejected records must not excuse a lost object.
	lenient := testkit.File(t, "lenient.yaml", "{extends: none, checks: [{metric: unevaluated_rate, max: 50%}]}")
	check := []string{"check", "--candidate", testkit.File(t, "p.yaml", deniesRm), "--thresholds", lenient, "--data"}
	verdictOn := func(data string, paths ...string) string {
		args := append(slices.Clone(check), data)
		for _, path := range paths {
			args = append(args, "s3://logs/"+path+options)
		}
		return cliJSON(t, args...).Get("[verdict,traffic.calls]").Raw
	}
	want := func(what, got, want string) {
		if got != want {
			t.Errorf("%s: %s, want %s", what, got, want)
		}
	}

	want("a prefix", verdictOn(t.TempDir(), "all", "all/day/last.jsonl"), `["go",1410]`)
	want("an object", verdictOn(t.TempDir(), "all-old/not read.jsonl"), `["go",400]`)
	for _, name := range []string{"cut after a whole line", "forbidden"} {
		data := t.TempDir()
		fault.Store(name)
		verdict, _, _ := strings.Cut(verdictOn(data, "all/day/", "all-old/"), ",")
		want(name, verdict, `["inconclusive"`)
		verdict, _, _ = strings.Cut(verdictOn(data), ",")
		want(name+", as stored", verdict, `["inconclusive"`)
		fault.Store("")
		verdictOn(data, "all/day/")
		want(name+", once read again", verdictOn(data), `["go",800]`)
	}

	for _, c := range []struct{ fault, path, cause string }{
		{"second page", "all/", "cannot be listed"},
		{"hang up on the second page", "all/", "cannot be listed"},
		{"", "nothing", "no object"},
	} {
		fault.Store(c.fault)
		var out strings.Builder
		code := execute(t.Context(), []string{"convert", "s3://logs/" + c.path + options}, nil, &out, &out)
		if code != exitError || !strings.Contains(out.String(), c.cause) {
			t.Errorf("%v: exit %d, %.300s", c, code, &out)
		}
	}
}
