package running

import (
	"errors"
	"hash/maphash"
	"io"
	"os"
	"unsafe"
)

// A scratchFile lasts no longer than the process, and so is never synced.
type scratchFile struct{ *os.File }

func newScratchFile(dir string) (*scratchFile, error) {
	file, err := os.CreateTemp(dir, "tally-")
	if err != nil {
		return nil, err
	}
	return &scratchFile{file}, nil
}

func (f *scratchFile) discard() {
	if f != nil {
		_ = f.Close()
		_ = os.Remove(f.Name()) // the scratch folder is emptied anyway when the data folder is next taken
	}
}

const (
	pageNumbers = 512
	pageBytes   = 8 * pageNumbers
	cachedPages = 1024
)

type page [pageNumbers]int64

// bytes is in this machine's byte order, which serves a file that only this process reads.
func (p *page) bytes() []byte { return (*[pageBytes]byte)(unsafe.Pointer(p))[:] }

// pages is an endless array of pages, all zero at first, of which a fixed number are in memory.
type pages struct {
	file  *scratchFile
	cache [cachedPages]struct {
		number int64
		page   *page
	}
}

func newPages(file *scratchFile) *pages { return &pages{file: file} }

// at gives a page to read or change, until at is next called.
func (p *pages) at(number int64) (*page, error) {
	cached := &p.cache[number%cachedPages]
	switch {
	case cached.page == nil:
		cached.page = new(page)
	case cached.number == number:
		return cached.page, nil
	default:
		if _, err := p.file.WriteAt(cached.page.bytes(), cached.number*pageBytes); err != nil {
			return nil, err
		}
		*cached.page = page{}
	}
	cached.number = number
	if _, err := p.file.ReadAt(cached.page.bytes(), number*pageBytes); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return cached.page, nil
}

// An index maps numbers to numbers, on disk, by extendible hashing: a full page is split in two, so that
// a look-up reads one page and growth never causes a pause.
type index struct {
	pages *pages
	used  int64
	seed  maphash.Seed
	// directory names the page for each value of a hash's last bits.
	directory []int64
}

// A page of an index says how many of their last bits its keys' hashes share, and where its entries end.
// Each entry is a key and its value.
const (
	sharedBits = iota
	entriesSize
	firstEntry
)

func newIndex(pages *pages) *index {
	return &index{pages: pages, used: 1, seed: maphash.MakeSeed(), directory: []int64{0}}
}

func (x *index) hash(key int64) uint64 { return maphash.Comparable(x.seed, key) }

func (p *page) entries() []int64 { return p[firstEntry : firstEntry+p[entriesSize]] }

func (p *page) addEntry(key, value int64) {
	end := firstEntry + p[entriesSize]
	p[end], p[end+1] = key, value
	p[entriesSize] += 2
}

// find gives the page that a key belongs in, and its value there or nil.
func (x *index) find(key int64) (p *page, value *int64, err error) {
	if p, err = x.pages.at(x.directory[x.hash(key)%uint64(len(x.directory))]); err != nil {
		return nil, nil, err
	}
	entries := p.entries()
	for i := 0; i < len(entries); i += 2 {
		if entries[i] == key {
			return p, &entries[i+1], nil
		}
	}
	return p, nil, nil
}

// get gives a key's value, or 0.
func (x *index) get(key int64) (int64, error) {
	_, value, err := x.find(key)
	if value == nil {
		return 0, err
	}
	return *value, nil
}

// swap sets a key's value, and gives the one before or 0.
func (x *index) swap(key, value int64) (before int64, err error) {
	for {
		p, stored, err := x.find(key)
		switch {
		case err != nil:
			return 0, err
		case stored != nil:
			before, *stored = *stored, value
			return before, nil
		case firstEntry+p[entriesSize] < pageNumbers:
			p.addEntry(key, value)
			return 0, nil
		}
		if err := x.split(p, x.hash(key)); err != nil {
			return 0, err
		}
	}
}

// split moves the keys whose next bit is set to a new page. Hash is that of any key that belongs in the full one.
func (x *index) split(full *page, hash uint64) error {
	bit := uint64(1) << full[sharedBits]
	if bit == uint64(len(x.directory)) {
		x.directory = append(x.directory, x.directory...)
	}
	kept, moved := page{sharedBits: full[sharedBits] + 1}, page{sharedBits: full[sharedBits] + 1}
	entries := full.entries()
	for i := 0; i < len(entries); i += 2 {
		if x.hash(entries[i])&bit == 0 {
			kept.addEntry(entries[i], entries[i+1])
		} else {
			moved.addEntry(entries[i], entries[i+1])
		}
	}
	*full = kept
	added, err := x.pages.at(x.used)
	if err != nil {
		return err
	}
	*added = moved
	for i := hash%bit + bit; i < uint64(len(x.directory)); i += 2 * bit {
		x.directory[i] = x.used
	}
	x.used++
	return nil
}
