package policy

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/policy/engine"
)

func isBundle(file string) bool {
	return strings.HasSuffix(file, ".tar.gz") || strings.HasSuffix(file, ".tgz")
}

// readBundle reads the modules and then the data of an archive such as `opa build` writes. Nothing is unpacked to disk.
func readBundle(bundle string) ([]engine.Source, error) {
	const mostUnpacked = 64 << 20 // a bundle may also hold compiled code, which is passed over
	file, err := os.Open(bundle)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	damaged := func(err error) error {
		return fmt.Errorf("%s is not a whole .tar.gz bundle of at most 64 MiB: %w", bundle, err)
	}
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, damaged(err)
	}
	var modules, data []engine.Source
	for archive := tar.NewReader(io.LimitReader(unzipped, mostUnpacked)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, damaged(err)
		}
		name := path.Clean("/" + header.Name)
		if !isRegoModule(name) && !isRegoData(name) || header.Typeflag == tar.TypeDir {
			continue
		}
		source := engine.Source{File: filepath.Join(bundle, name)}
		if header.Typeflag != tar.TypeReg || header.Size > textfile.Limit {
			return nil, fmt.Errorf("%s must be a plain file of at most 1 MiB", source.File)
		}
		text, err := io.ReadAll(textfile.NewReader(archive))
		if err != nil {
			return nil, damaged(err)
		}
		source.Text = string(text)
		if isRegoModule(name) {
			modules = append(modules, source)
			continue
		}
		if source, err = underItsFolder(source, bundle); err != nil {
			return nil, err
		}
		data = append(data, source)
	}
	// Only at its end does gzip check what it has read.
	if _, err := io.CopyN(io.Discard, unzipped, mostUnpacked); !errors.Is(err, io.EOF) {
		return nil, damaged(errors.Join(err, errors.New("it goes on past its last file")))
	}
	if len(modules) == 0 {
		return nil, fmt.Errorf("%s has no .rego file; build the bundle with the target rego", bundle)
	}
	slices.SortFunc(modules, func(a, b engine.Source) int { return strings.Compare(a.File, b.File) })
	return append(modules, data...), nil
}
