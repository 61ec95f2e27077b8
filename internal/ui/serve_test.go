package ui

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"statewalk/internal/folder"
	"statewalk/schemas"
	"statewalk/test/browsertest"
)

func TestServedPageFollowsItsFolderAndKeepsTheSelection(t *testing.T) {
	r := newRig(t)
	r.leave()
	url, stop := r.serve("0:1000:500")
	tab := browsertest.Open(t, url)
	tab.Expect("header, #blank", "not begun", "No input has reached a state")
	tab.Screenshot("empty")

	r.start()
	r.begin("first", nil, user)
	tab.Expect("header, #size, #radius", "running", "1 state,", "A sweep of")
	tab.Click(node(2))
	tab.Expect("#panel", "331 password")
	r.find(user, pass)
	tab.Expect("#size", "2 states")
	tab.Expect("#panel", "State 2", "2 → 3")
	if focused := browsertest.Eval[string](tab, `document.activeElement.getAttribute("aria-label")`); focused != "State 2" {
		t.Errorf("the focus has gone to %q", focused)
	}
	r.leave()
	tab.Expect("#phase", "killed")
	tab.Expect("#about, #radius", "it was killed", "A sweep of 2 executions")

	t.Log("another campaign takes the folder")
	// The claim waits for the server to leave the log, which it may still be closing.
	claim, err := folder.Claim(r.dir)
	check(t, err)
	check(t, errors.Join(os.RemoveAll(claim.LogDir()), claim.Close()))
	r.start()
	r.begin("second", nil, step{"HELO\r\n", "250 hello\r\n", 7})
	tab.Expect("header, #size", "second", "1 state,")
	tab.Click(node(7))
	tab.Expect("#panel", "250 hello")

	stop()
	tab.Expect("#trouble", "does not answer")
	tab.Expect("#panel", "State 7")
}

func TestServedPageFollowsARevisedInference(t *testing.T) {
	r := newRig(t)
	r.begin("ftpd", &schemas.Learned{Places: []schemas.Place{{Name: "named", Start: "0"}}}, user, pass)
	r.mean(2, "named=1", "1")
	r.mean(3, "named=2", "2")
	url, _ := r.serve("off")
	tab := browsertest.Open(t, url)
	tab.Expect("#size", "2 states")
	tab.Click(node(3))
	tab.Expect("#panel", "State 3", "named0 → 2")

	r.revise(&schemas.Learned{Places: []schemas.Place{{Name: "phase", Start: "NEW"}}})
	tab.Expect("#size, #blank, #panel h3", "0 states", "inferred anew", "Overview")

	t.Log("the chosen state comes back under its new number")
	r.mean(3, "phase=NAMED", "NAMED")
	r.mean(1, "phase=IN", "IN")
	r.execute(schemas.TaskImport, []step{{user.message, user.reply, 3}, {pass.message, pass.reply, 1}})
	tab.Expect("#panel", "State 1", "phaseNEW → IN", "230 logged in")
	if got := tab.Text("#graph .label"); got != "start\nphase=IN\nphase=NAMED" {
		t.Errorf("the states are %q", got)
	}
}

func TestBeyondLoopbackThePageNeedsItsToken(t *testing.T) {
	r := newRig(t)
	r.begin("ftpd", nil, user)
	url, _ := r.serveOn("0.0.0.0:0", "off")
	other, _ := r.serveOn("0.0.0.0:0", "off")
	root, token, _ := strings.Cut(url, "?token=")
	if len(token) < 26 || strings.HasSuffix(other, token) {
		t.Fatalf("the addresses are %s and %s", url, other)
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, path := range []string{"", "campaign.json", "sweep.json"} {
		for query, want := range map[string]int{
			"": http.StatusForbidden, "?token=": http.StatusForbidden, "?token=" + token[1:]: http.StatusForbidden, "?token=" + token: http.StatusOK,
		} {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, root+path+query, nil)
			check(t, err)
			request.Host = "fuzzer.invalid"
			request.AddCookie(&http.Cookie{Name: "statewalk-token-" + request.URL.Port(), Value: "stale"})
			response, err := client.Do(request)
			check(t, err)
			response.Body.Close()
			if response.StatusCode != want || (len(response.Cookies()) > 0) != (want == http.StatusOK) {
				t.Errorf("/%s%s gives %s, and the cookies %v", path, query, response.Status, response.Cookies())
			}
		}
	}

	t.Log("a browser needs it once, and does not keep it in the address")
	tab := browsertest.Open(t, url+"#/state/2")
	r.find(user, pass)
	tab.Expect("#size", "2 states")
	tab.Reload()
	tab.Expect("#panel h3", "State 2")
	if got := browsertest.Eval[string](tab, "location.href + document.cookie"); got != root+"#/state/2" {
		t.Errorf("the script sees %s", got)
	}
}

func TestServerAnswersOnlyToItsOwnNames(t *testing.T) {
	r := newRig(t)
	r.publish(&schemas.Campaign{Name: "secret", Settings: schemas.Settings{Method: schemas.MethodPaper}, Inference: 1})
	url, _ := r.serve("off")
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for line, want := range map[string]int{
		"GET 127.0.0.1:1 ":               http.StatusOK,
		"GET LOCALHOST campaign.json":    http.StatusOK,
		"GET [::1]:8080 sweep.json":      http.StatusOK,
		"GET site.invalid ":              http.StatusForbidden,
		"GET localhost.invalid:80 ":      http.StatusForbidden,
		"GET 192.0.2.1 campaign.json":    http.StatusForbidden,
		"POST localhost campaign.json":   http.StatusMethodNotAllowed,
		"GET localhost web/conversation": http.StatusNotFound,
	} {
		words := strings.Split(line, " ")
		request, err := http.NewRequestWithContext(t.Context(), words[0], url+words[2], nil)
		check(t, err)
		request.Host = words[1]
		response, err := client.Do(request)
		check(t, err)
		response.Body.Close()
		if policy := response.Header.Get("Content-Security-Policy"); response.StatusCode != want || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s gives %s, with the policy %q", line, response.Status, policy)
		}
	}
}
