// Package browsertest gives tests a page in a real, headless Chromium, and a user's mouse and keyboard.
package browsertest

import (
	"context"
	"fmt"
	"iter"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"statewalk/internal/wait"
)

const (
	// patience only turns a test that would hang into one that fails.
	patience = 2 * time.Minute
	// screenshotsVariable names a folder for Screenshot.
	screenshotsVariable = "STATEWALK_TEST_SCREENSHOTS"
)

// A Tab fails its test if the page logs anything, throws, or asks for an address that is not below its own.
type Tab struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	problems []string
}

// Open loads a URL, or the file at a path, in a window of 1440 by 900.
func Open(t *testing.T, url string) *Tab {
	t.Helper()
	program, err := exec.LookPath("chromium-headless-shell")
	if err != nil {
		t.Fatalf("%v; scripts/test installs it", err)
	}
	if filepath.IsAbs(url) {
		url = "file://" + url
	}
	own := url[:strings.IndexAny(url+"#", "?#")]
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})
	// The test's own context ends before its clean-up.
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	tab := &Tab{t: t, ctx: ctx}
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		listening.Wait()
		if len(tab.problems) > 0 {
			t.Errorf("the browser reports:\n%s", strings.Join(tab.problems, "\n"))
		}
	})
	tab.Resize(1440, 900)
	listen(tab, &listening, chromedp.Events(ctx, runtime.ExceptionThrown), func(e runtime.EventExceptionThrown) string {
		return "an exception: " + e.ExceptionDetails.Exception.Description
	})
	listen(tab, &listening, chromedp.Events(ctx, runtime.ConsoleAPICalled), func(e runtime.EventConsoleAPICalled) string {
		return fmt.Sprint("a call of console.", e.Type)
	})
	listen(tab, &listening, chromedp.Events(ctx, log.EntryAdded), func(e log.EventEntryAdded) string {
		// A test may stop the page's server.
		if e.Entry.Source == "network" && strings.HasPrefix(e.Entry.URL, own) && strings.Contains(e.Entry.Text, "net::ERR_") {
			return ""
		}
		return "a log entry: " + e.Entry.Text
	})
	listen(tab, &listening, chromedp.Events(ctx, network.RequestWillBeSent), func(e network.EventRequestWillBeSent) string {
		if strings.HasPrefix(e.Request.URL, own) || strings.HasPrefix(e.Request.URL, "data:") {
			return ""
		}
		return "a request for " + e.Request.URL
	})
	tab.do(chromedp.Navigate(url))
	return tab
}

func listen[E any](tab *Tab, listening *sync.WaitGroup, events iter.Seq2[E, error], problem func(E) string) {
	listening.Go(func() {
		for event, err := range events {
			if err != nil {
				return
			}
			if found := problem(event); found != "" {
				tab.mu.Lock()
				tab.problems = append(tab.problems, found)
				tab.mu.Unlock()
			}
		}
	})
}

func (tab *Tab) check(err error) {
	tab.t.Helper()
	if err != nil {
		tab.t.Fatal(err)
	}
}

func (tab *Tab) do(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	tab.check(chromedp.Do(tab.ctx, actions...))
}

// Resize gives the window another size.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	tab.do(chromedp.EmulateViewport(width, height))
}

// Reload loads the page again, as F5 does.
func (tab *Tab) Reload() {
	tab.t.Helper()
	tab.do(chromedp.Reload())
}

// Download clicks on a link, and returns the path of the file that the browser has saved in dir.
func (tab *Tab) Download(selector, dir string) string {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	tab.check(err)
	path := filepath.Join(dir, Eval[string](tab, fmt.Sprintf("document.querySelector(%q).download", selector)))
	tab.Click(selector)
	// The file has another name until it is complete.
	tab.Await(path, func() bool {
		_, err := os.Stat(path)
		return err == nil
	})
	return path
}

// Eval returns the value of a JavaScript expression.
func Eval[T bool | int | float64 | string | []float64](tab *Tab, expression string) T {
	tab.t.Helper()
	value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		tab.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// Count returns how many elements match a selector.
func (tab *Tab) Count(selector string) int {
	tab.t.Helper()
	return Eval[int](tab, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// Text returns that of the elements that match a selector, a line for each.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return Eval[string](tab, fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("\n")`, selector))
}

// Link returns where the first link that matches a selector leads, or with no selector the page's own address.
func (tab *Tab) Link(selector string) string {
	tab.t.Helper()
	if selector == "" {
		return Eval[string](tab, "location.href")
	}
	return Eval[string](tab, fmt.Sprintf("document.querySelector(%q).href", selector))
}

// Await waits for a condition.
func (tab *Tab) Await(what string, done func() bool) {
	tab.t.Helper()
	if !wait.Within(tab.t.Context(), patience, 50*time.Millisecond, done) {
		tab.t.Fatalf("gave up waiting for %s; the page has:\n%s", what, tab.Text("header, #trouble, #radius, #panel"))
	}
}

// Expect waits until the Text of a selector has each of the parts.
func (tab *Tab) Expect(selector string, parts ...string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf("%q in %s", parts, selector), func() bool {
		text := tab.Text(selector)
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
	})
}

// Middle scrolls to the first element that matches a selector, and returns where it is.
func (tab *Tab) Middle(selector string) (x, y float64) {
	tab.t.Helper()
	at := Eval[[]float64](tab, fmt.Sprintf(`((e) => {
		if (e instanceof HTMLElement) e.scrollIntoView({block: "nearest"});
		const r = e.getBoundingClientRect();
		return [r.x + r.width / 2, r.y + r.height / 2];
	})(document.querySelector(%q))`, selector))
	return at[0], at[1]
}

// Click clicks on whatever is uppermost at an element's Middle.
func (tab *Tab) Click(selector string, modifiers ...chromedp.Modifier) {
	tab.t.Helper()
	x, y := tab.Middle(selector)
	tab.do(chromedp.MouseClickXY(x, y, chromedp.ButtonModifiers(modifiers...)))
}

// Drag moves the mouse from an element's Middle, with its button down.
func (tab *Tab) Drag(selector string, dx, dy float64) {
	tab.t.Helper()
	x, y := tab.Middle(selector)
	tab.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x+dx, y+dy, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x+dx, y+dy, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

// Wheel turns the mouse's wheel over an element's Middle.
func (tab *Tab) Wheel(selector string, pixels float64) {
	tab.t.Helper()
	x, y := tab.Middle(selector)
	// Chromium insists on a DeltaX, and one of 0 would not be sent.
	_, err := chromedp.Call(tab.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{
		Type: input.DispatchMouseEventTypeMouseWheel, X: x, Y: y, DeltaX: math.SmallestNonzeroFloat32, DeltaY: pixels,
	})
	tab.check(err)
}

// Type presses keys, among which may be those of chromedp's package kb.
func (tab *Tab) Type(keys string) {
	tab.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		// A character in an event of its own would be typed even if the page takes the key for itself.
		down.Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(tab.ctx, input.DispatchKeyEvent, *event)
			tab.check(err)
		}
	}
}

// Screenshot saves NAME.png in the folder that STATEWALK_TEST_SCREENSHOTS names, if any.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	if dir := os.Getenv(screenshotsVariable); dir != "" {
		picture, err := chromedp.Run(tab.ctx, chromedp.FullScreenshot(100))
		tab.check(err)
		tab.check(os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644))
	}
}
