package store

import (
	"cmp"
	"slices"
	"sync"

	"github.com/woulddeny/woulddeny/evaluate/run"
)

// feed tells its watchers where this process has changed what a run's metrics count, so that they need not search.
// The zero value is ready.
type feed struct {
	mutex    sync.Mutex
	watchers map[*Watcher]bool
}

// News is where to look again.
type News struct {
	// Seqs are calls that were decided, and Sessions have been given an outcome. Both may repeat.
	Seqs, Sessions []int64
	// TooMuch says that the lists were given up, since nobody took them.
	TooMuch bool
}

// mostNews bounds the memory of a watcher that nobody asks. It is over three minutes of 20,000 calls a second.
const mostNews = 4 << 20

// Watcher collects the news of one run.
type Watcher struct {
	feed *feed
	run  int64
	news News
}

// Watch starts collecting the news of every Write that ends from now on.
func (f *Folder) Watch(r *run.Run) *Watcher { return f.feed.watch(r) }

func (f *feed) watch(r *run.Run) *Watcher {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	w := &Watcher{feed: f, run: r.Number}
	if f.watchers == nil {
		f.watchers = map[*Watcher]bool{}
	}
	f.watchers[w] = true
	return w
}

// Take hands over the news since the last Take. A Read that begins afterwards sees all of it.
func (w *Watcher) Take() News {
	w.feed.mutex.Lock()
	defer w.feed.mutex.Unlock()
	news := w.news
	w.news = News{}
	return news
}

// Close stops the collecting.
func (w *Watcher) Close() {
	w.feed.mutex.Lock()
	defer w.feed.mutex.Unlock()
	delete(w.feed.watchers, w)
}

// written is the news of the Write under way.
type written struct {
	seqsByRun map[int64]*[]int64
	sessions  []int64
}

// decided is where the calls go that a run decides within the Write.
func (w *written) decided(run int64) *[]int64 {
	if w.seqsByRun == nil {
		w.seqsByRun = map[int64]*[]int64{}
	}
	w.seqsByRun[run] = cmp.Or(w.seqsByRun[run], new([]int64))
	return w.seqsByRun[run]
}

func (f *feed) publish(all written) {
	for _, seqs := range all.seqsByRun {
		slices.Sort(*seqs)
		*seqs = slices.Compact(*seqs) // a call comes once for each subject
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for w := range f.watchers {
		news := &w.news
		if seqs := all.seqsByRun[w.run]; seqs != nil {
			news.Seqs = append(news.Seqs, *seqs...)
		}
		news.Sessions = append(news.Sessions, all.sessions...)
		if news.TooMuch || len(news.Seqs)+len(news.Sessions) > mostNews {
			*news = News{TooMuch: true}
		}
	}
}
