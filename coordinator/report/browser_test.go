package report

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const hostile = `"></title><img src=/x onerror=ran=1><script>ran=1</script>`

// inspection reads from the browser what it made of the page.
const inspection = `({
	Ran: 'ran' in window,
	Injected: document.querySelectorAll('script, img').length,
	Names: [...document.querySelectorAll('bdi')].map(e => e.innerText),
	Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
	Spilled: [...document.querySelectorAll('section')].filter(e => e.scrollWidth > e.clientWidth).map(e => e.id),
	Plots: [...document.querySelectorAll('svg')].filter(e =>
		e.getBoundingClientRect().width > 250 && e.getBBox().width > 350 && e.querySelector('text')).length,
	Dots: [...document.querySelectorAll('#scatter path[d$=Z]')].filter(e => e.isPointInStroke(
		new DOMPoint(...e.getAttribute('d').match(/[\d.]+/g).slice(0, 2).map(v => +v + 0.5)))).length,
})`

type inspected struct {
	Ran                             bool
	Injected, Overflow, Plots, Dots int
	Names, Spilled                  []string
}

func startBrowser(t *testing.T) context.Context {
	t.Helper()
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
			break
		}
	}
	if path == "" {
		require.NotEqual(t, "1", os.Getenv("KMEANS_TEST_BROWSER"), "Chromium is not on PATH")
		t.Skip("Chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func TestInABrowser(t *testing.T) {
	ctx := startBrowser(t)
	var mu sync.Mutex
	var requests []string
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			mu.Lock()
			defer mu.Unlock()
			requests = append(requests, sent.Request.URL)
		}
	}))

	hostilePage := render(t, withEverySection(blobs(500, 2, 3), hostile))
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="default-src 'none';.*>`)
	require.Regexp(t, policy, hostilePage)
	long := strings.Repeat("W", maxName)
	for _, c := range []struct {
		name, page, text string
		plots            int
	}{
		{"hostile names", hostilePage, hostile, 6},
		{"hostile names with only the escaping to stop them", policy.ReplaceAllString(hostilePage, `<link rel="icon" href="data:,">`), hostile, 6},
		{"long names and many clusters", render(t, withEverySection(blobs(9e6, 40, 1024), long)), long, 7},
		{"other scripts", render(t, withEverySection(blobs(500, 1, 12), "年収 الدخل")), "年収 الدخل", 6},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "/report.html", r.URL.Path)
				_, _ = io.WriteString(w, c.page)
			}))
			defer server.Close()
			url := server.URL + "/report.html"
			for _, width := range []int64{1200, 320} {
				require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(width, 800), chromedp.Navigate(url)))
				got, err := chromedp.Run(ctx, chromedp.Evaluate[inspected](inspection))
				require.NoError(t, err)
				assert.False(t, got.Ran, "a script ran")
				assert.Zero(t, got.Injected, "elements from the user's text")
				assert.Contains(t, got.Names, c.text)
				assert.Zero(t, got.Overflow, "sideways overflow at width %d", width)
				assert.Empty(t, got.Spilled, "sections that overflow at width %d", width)
				assert.Equal(t, c.plots, got.Plots)
				assert.GreaterOrEqual(t, got.Dots, 3, "colours of dots that cover some area")
			}
			mu.Lock()
			defer mu.Unlock()
			assert.Equal(t, []string{url}, slices.Compact(requests))
			requests = nil
		})
	}
}
