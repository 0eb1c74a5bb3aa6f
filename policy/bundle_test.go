package policy

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestABundleIsThePolicyOfItsFolder(t *testing.T) {
	files := map[string]string{
		".manifest":        `{"revision": "1", "roots": ["gate", "limits"]}`,
		"gate/p.rego":      "package gate\nallow if input.arguments.n < data.limits.most",
		"gate/p_test.rego": "not Rego",
		"limits/data.yaml": "most: 100",
	}
	inFolderWith(t, files)
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for name, text := range files {
		testkit.OK(t, archive.WriteHeader(&tar.Header{Name: "/" + name, Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		testkit.OK(t, err)
	}
	testkit.OK(t, errors.Join(archive.Close(), zipped.Close(), os.WriteFile("b.tar.gz", packed.Bytes(), 0o600)))

	folder, err := Load(".")
	testkit.OK(t, err)
	bundle, err := Load("b.tar.gz")
	testkit.OK(t, err)
	if bundle.Digest() != folder.Digest() || len(bundle.Lint()) > 0 {
		t.Errorf("digests %s and %s, problems %v", bundle.Digest(), folder.Digest(), bundle.Lint())
	}
	for size := range packed.Len() {
		testkit.OK(t, os.WriteFile("cut.tar.gz", packed.Bytes()[:size], 0o600))
		if _, err := Load("cut.tar.gz"); err == nil || !strings.Contains(err.Error(), "not a whole") {
			t.Fatalf("its first %d bytes give %v", size, err)
		}
	}
}
