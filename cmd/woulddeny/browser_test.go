//go:build interop

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// Widths in CSS pixels. A4's is what its margins leave.
const (
	wide  = 1280
	a4    = 680
	phone = 360
)

// A tab is one person's headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string, options ...chromedp.ExecAllocatorOption) *tab {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	options = append(options, chromedp.DefaultExecAllocatorOptions[:]...)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(options,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.DisableGPU,
	)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &tab{t: t, ctx: ctx}
	b.resize(wide)
	b.open(url)
	return b
}

func (s *served) console(query string) string { return "http://" + s.address + "/review/?" + query }

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testkit.OK(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *tab) open(url string)    { b.do(chromedp.Navigate(url)) }
func (b *tab) resize(width int64) { b.do(chromedp.EmulateViewport(width, 900)) }

// keys waits until the page is shown, as a person must.
func (b *tab) keys(keys string) {
	eventually(b.t, "the page has loaded", func() bool { return b.eval("document.readyState") == "complete" })
	b.do(chromedp.KeyEvent(keys))
}

// eval gives a script's value as text, or its error, as while a page loads.
func (b *tab) eval(script string, args ...any) string {
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(script, args...)+")"))
	if err != nil {
		return err.Error()
	}
	return value
}

// text is what a person can read in the elements that match.
func (b *tab) text(selector string) string {
	const script = `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText)`
	return strings.Join(strings.Fields(b.eval(script, selector)), " ")
}

func (b *tab) await(selector, want string) {
	b.t.Helper()
	shown := false
	defer func() {
		if !shown {
			b.t.Logf("the page shows: %.2000s", b.text("body"))
		}
	}()
	eventually(b.t, selector+" shows "+want, func() bool { return strings.Contains(b.text(selector), want) })
	shown = true
}

// aim scrolls to an element and waits, as a person would, until the page takes a click on it.
func (b *tab) aim(selector string) (x, y float64) {
	b.t.Helper()
	const script = `(async () => {
		const target = document.querySelector(%q);
		if (document.readyState !== "complete" || !target?.checkVisibility()) return [];
		if (target.closest("main[data-view] form[method=post]")) {
			const { isSteady } = await import("./static/steady.js");
			if (document.body.ariaBusy || !isSteady(target)) return [];
		}
		target.scrollIntoView({ block: "center" });
		const box = target.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})()`
	find := chromedp.Evaluate[[]float64](fmt.Sprintf(script, selector), chromedp.EvalAwaitPromise)
	var at []float64
	eventually(b.t, selector+" can be clicked", func() bool {
		at, _ = chromedp.Run(b.ctx, find)
		return len(at) == 2
	})
	return at[0], at[1]
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.aim(selector)))
}

// fill types into a field, in place of what it held.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.eval("document.activeElement.select()")
	b.keys(text)
}

// doubleClick lets the first click's work end, so that the second lands on whatever has taken the place.
func (b *tab) doubleClick(selector, notice string) {
	b.t.Helper()
	x, y := b.aim(selector)
	b.do(chromedp.MouseClickXY(x, y))
	b.await("#toast", notice)
	b.idle()
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	b.idle()
}

func (b *tab) idle() {
	eventually(b.t, "the page is idle", func() bool { return b.eval("document.body.ariaBusy") == "null" })
}

// confirm answers the dialog that a click has opened.
func (b *tab) confirm(reason string) {
	b.t.Helper()
	b.aim("#confirm-yes")
	b.keys(reason)
	b.click("#confirm-yes")
}

// wantFit also saves a picture at each width, if WOULDDENY_PICTURES names a folder.
func (b *tab) wantFit(name string, widths ...int64) {
	b.t.Helper()
	for _, width := range widths {
		b.resize(width)
		if over := b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"); over != "0" {
			b.t.Errorf("%s overflows %d px by %s", name, width, over)
		}
		if folder := os.Getenv("WOULDDENY_PICTURES"); folder != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			testkit.OK(b.t, err)
			path := filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, width))
			testkit.OK(b.t, os.WriteFile(path, picture, 0o600))
		}
	}
	b.resize(wide)
}
