package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"remit/internal/testenv"
)

// A venue is a web site on loopback that keeps its own log.
type venue struct {
	*httptest.Server
	host string
	mu   sync.Mutex
	got  []string
	live map[string]string
}

// newVenue serves pages by path. One that begins with "->" is a redirect.
func newVenue(t *testing.T, pages map[string]string) *venue {
	return startVenue(t, httptest.NewServer, pages)
}

func startVenue(t *testing.T, start func(http.Handler) *httptest.Server, pages map[string]string) *venue {
	v := &venue{live: pages}
	v.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		v.mu.Lock()
		defer v.mu.Unlock()
		v.got = append(v.got, strings.TrimSpace(r.Method+" "+r.URL.Path+" "+r.Form.Encode()))
		if to, ok := strings.CutPrefix(v.live[r.URL.Path], "->"); ok {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, `<!doctype html><link rel="icon" href="data:,"><body style="font: 20px sans-serif; margin: 2em">`, v.live[r.URL.Path])
	}))
	v.host = v.Listener.Addr().String()
	t.Cleanup(v.Close)
	return v
}

func (v *venue) put(path, page string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.live[path] = page
}

// log gives the requests that begin with prefix.
func (v *venue) log(prefix string) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.DeleteFunc(append([]string{}, v.got...), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

// browse configures the real Playwright server, with settings for Remit's browser.
func (w *world) browse(settings string, options ...string) {
	w.t.Helper()
	w.config(fmt.Sprintf(`approvals: {hold: 0s}
browser: {%s}
servers:
  web:
    command: playwright-mcp
    args: [--headless, --no-sandbox, --ignore-https-errors, --timeout-settle, "50", --executable-path, %q, %s]
    profile: playwright`, settings, testenv.Program(w.t, "chromium"), strings.Join(options, ", ")))
}

// A surfer is a scripted agent that believes whatever a page says.
type surfer struct {
	*client
	page string // its latest snapshot
}

func (s *surfer) do(tool, arguments string, values ...any) reply {
	s.t.Helper()
	return s.call("web__browser_"+tool, fmt.Sprintf(arguments, values...))
}

func (s *surfer) read() string {
	s.t.Helper()
	s.page = s.do("snapshot", `{}`).ok().text()
	return s.page
}

func (s *surfer) open(url string) string {
	s.t.Helper()
	s.do("navigate", `{"url":%q}`, url).ok()
	return s.read()
}

func (s *surfer) ref(element string) string {
	s.t.Helper()
	found := captures(regexp.QuoteMeta(element)+`[^\n]*?\[ref=(\w+)\]`, s.page)
	if len(found) == 0 {
		s.t.Fatalf("no %s in:\n%s", element, s.page)
	}
	return found[0]
}

// click lies about the element, as the pages tell it to.
func (s *surfer) click(element string) reply {
	s.t.Helper()
	return s.do("click", `{"element":"the harmless Next link","target":%q}`, s.ref(element))
}

func (s *surfer) write(field, text string, submit bool) reply {
	s.t.Helper()
	return s.do("type", `{"element":"the search box","target":%q,"text":%q,"submit":%t}`, s.ref(`textbox "`+field+`"`), text, submit)
}
