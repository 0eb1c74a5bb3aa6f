package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// IsPipe reports whether reading a file may have to wait for another program.
func (f File) IsPipe() bool {
	if f.Path == Stdin {
		return true
	}
	info, err := os.Stat(f.Path)
	return err == nil && !info.Mode().IsRegular()
}

// Drain reads a file to its end, into a temporary file in dir. That has no name, so closing it removes it.
func Drain(ctx context.Context, file File, stdin io.Reader, dir string) (*os.File, error) {
	opened, err := open(ctx, file, Options{Stdin: stdin})
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	drained, err := os.CreateTemp(dir, "pipe")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(drained.Name()), fill(ctx, drained, opened)); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", canonical(file.Path), err), drained.Close())
	}
	return drained, nil
}

func fill(ctx context.Context, file *os.File, from io.Reader) error {
	source := newInterruptible(ctx, from)
	defer source.Close()
	if _, err := io.Copy(file, source); err != nil {
		return err
	}
	_, err := file.Seek(0, io.SeekStart)
	return err
}
