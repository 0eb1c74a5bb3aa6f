package traces

import (
	"bufio"
	"os"
	"slices"
)

// A textStore keeps the calls' content while their spans are joined.
type textStore interface {
	// put returns an offset that is larger than any before.
	put(text string) (offset int64)
	get(offset int64, length int32) (string, error)
}

// fileTexts serves a file, whose content may not fit in memory. It must be flushed between put and get.
type fileTexts struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
	// window is the part of the file that was last read, and start is its offset.
	window []byte
	start  int64
}

func (t *fileTexts) put(text string) int64 {
	offset := t.size
	_, _ = t.writer.WriteString(text) // Flush reports a failure
	t.size += int64(len(text))
	return offset
}

// get reads ahead while the texts are asked for roughly in the order of the file, as most are.
func (t *fileTexts) get(offset int64, length int32) (string, error) {
	const readAhead = 32 << 10
	end, windowEnd := offset+int64(length), t.start+int64(len(t.window))
	if offset < t.start || end > windowEnd {
		size := int64(length)
		if offset >= t.start && offset < windowEnd+readAhead {
			size = min(size+readAhead, t.size-offset)
		}
		t.window, t.start = slices.Grow(t.window[:0], int(size))[:size], offset
		if _, err := t.file.ReadAt(t.window, offset); err != nil {
			t.window = nil
			return "", err
		}
	}
	return string(t.window[offset-t.start : end-t.start]), nil
}

// memoryTexts serves a live sender. An offset is an index.
type memoryTexts []string

func (t *memoryTexts) put(text string) int64 {
	*t = append(*t, text)
	return int64(len(*t) - 1)
}

func (t *memoryTexts) get(offset int64, _ int32) (string, error) { return (*t)[offset], nil }
