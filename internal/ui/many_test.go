package ui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"statewalk/test/browsertest"
)

// slide is a script's way to move the slider to its nth position.
const slide = `(n) => {
	const slider = document.getElementById("epsilon");
	slider.value = n, slider.dispatchEvent(new Event("input"));
}`

func TestMergedMachinesTellTheTruthAndKeepTheSelection(t *testing.T) {
	r := newRig(t)
	r.playHouse()
	tab := r.report("0:240:80")
	if labels := tab.Text("#graph .label"); strings.Contains(labels, "≈") {
		t.Errorf("the campaign's own states are said to merge values:\n%s", labels)
	}
	for position := range 4 {
		flaws := browsertest.Eval[string](tab, fmt.Sprintf(`(() => {
			(%s)(%d);
			const text = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent).join();
			return [...document.querySelectorAll("#graph .edge")].slice(-60).flatMap((edge) => {
				edge.dispatchEvent(new MouseEvent("click", { bubbles: true }));
				const flipped = text("#panel .meaning").match(/FLIP (\w+)/)?.[1] ?? "";
				const flips = text("#panel .message").split(",").filter((message) => message === text("#panel .meaning")).length;
				const want = flipped && flipped + (flips %% 2 ? ",0 → 1" : ",1 → 0"), got = text("#panel .name, #panel .change");
				return got === want ? [] : [text("#panel h3, #panel .meaning") + " claims " + got];
			}).join("\n");
		})()`, slide, position))
		if flaws != "" {
			t.Errorf("%s\n%s", tab.Text("#radius"), flaws)
		}
	}
	if states := tab.Count("#graph .node"); states > 20 {
		t.Fatalf("the largest radius leaves %d states, and so tests no merging", states)
	}
	tab.Screenshot("merged-transition")
	tab.Expect("#graph .label, #merged:not([hidden])", "≈ as at the start", "other values")
	tab.Click(node(1))
	tab.Expect("#panel", "Merged in this state", "0 or 1")
	tab.Screenshot("merged-state")

	t.Log("a state is found again at each radius, and back in the campaign's machine")
	lost := browsertest.Eval[string](tab, fmt.Sprintf(`(() => {
		const slide = %s, own = () => document.getElementById("own").click();
		const click = (selector) => document.querySelector(selector).dispatchEvent(new MouseEvent("click", { bubbles: true }));
		const text = (selector) => document.querySelector(selector)?.textContent;
		const lost = [];
		for (let id = 10; id <= 150; id += 20) {
			own(), click('#graph [data-state="' + id + '"]');
			for (const n of [3, 2, 1, 0]) if (slide(n), !text("#graph .node.chosen")) lost.push(id + " at position " + n);
			// The smallest radius has the campaign's states. Choosing one anew tests the way back.
			click("#graph .node.chosen"), own();
			if (!text("#panel h3").startsWith("State " + id + " ")) lost.push(id + " on the way back");
		}
		click("#graph .routed:last-child");
		for (const n of [3, 2, 1, 0]) if (slide(n), !text("#panel h3").startsWith("Transition")) lost.push("a transition at position " + n);
		return lost.join(", ");
	})()`, slide))
	if lost != "" {
		t.Errorf("the selection was lost: %s", lost)
	}

	browsertest.Eval[string](tab, `location.hash = "#/state/150"`)
	tab.Expect("#panel h3", "State 150")
	tab.Click("#epsilon")
	tab.Type(kb.End)
	tab.Expect("#radius", "ε = 240")
	link, title := tab.Link("#panel .permalink"), tab.Text("#panel h3")
	tab.Reload()
	tab.Expect("#radius, #panel h3", "ε = 240", title)
	if got := tab.Link(""); got != link || !strings.Contains(link, "#/epsilon/240/state/") {
		t.Errorf("the address is %s, and the link %s", got, link)
	}
}

// checkNothingIsClipped looks for what sticks out of the window or of its own box, but for the drawing and a transition's long message.
func checkNothingIsClipped(t *testing.T, tab *browsertest.Tab) {
	t.Helper()
	flaws := browsertest.Eval[string](tab, `[...document.querySelectorAll("body, body :not(svg *, script, option, input, select, .row code:not(.whole))")].filter((e) => {
		const clips = getComputedStyle(e).overflowY === "hidden" || e.id === "radius";
		return e.checkVisibility() && (e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1 || clips && e.scrollHeight > e.clientHeight + 1);
	}).map((e) => e.cloneNode().outerHTML.slice(0, 80)).slice(0, 10).join("\n")`)
	if flaws != "" {
		t.Errorf("these are clipped:\n%s", flaws)
	}
}

func TestAReaderFindsTheWayAmongManyStates(t *testing.T) {
	r := newRig(t)
	r.playHouse()
	r.crash("5d41402a")
	url, _ := r.serve("0:240:120")
	tab := browsertest.Open(t, url+"#/state/140")
	tab.Expect("#panel h3, #radius", "State 140", "A sweep of")
	tab.Expect("[data-figure=executions_per_second], #charts", "mean executions/s", "Current speed")
	tab.Screenshot("house")

	t.Log("a label is found by its words in any order, before those that have more")
	tab.Type("/lamp=1 DOOR=1")
	tab.Screenshot("house-search")
	tab.Type(kb.ArrowDown + kb.ArrowDown + kb.ArrowUp + kb.Enter)
	if got := tab.Text("#panel .meaning"); got != "door=1, lamp=1" {
		t.Errorf("the search has found %q", got)
	}

	t.Log("the arrow keys select, from the panel as in the drawing, and the address follows")
	for _, key := range []string{kb.ArrowRight, kb.ArrowDown, kb.ArrowRight, kb.ArrowUp, kb.ArrowLeft} {
		before := tab.Link("")
		tab.Type(key)
		if now := tab.Link(""); now == before || now != url+"#/state/"+tab.Text("#graph .chosen .number") {
			t.Errorf("%q leads from %s to %s", key, before, now)
		}
	}
	tab.Type(kb.Escape)
	tab.Click("#fit")
	checkDrawing(t, tab, 150)

	t.Log("news and a reload leave everything where it is")
	tab.Type("++")
	tab.Click("main > details summary")
	browsertest.Eval[int](tab, `scrollTo(0, 500), document.getElementById("panel").scrollTop = 700`)
	view := func() string {
		return browsertest.Eval[string](tab, `[scrollY, document.getElementById("panel").scrollTop, document.querySelectorAll("[open]").length,
			Math.round(document.querySelector("#graph .start").getBoundingClientRect().x)].join()`)
	}
	before := view()
	r.find(step{"LEAVE\r\n", "221 bye\r\n", 151})
	tab.Expect("#size", "151 states")
	afterNews := view()
	tab.Reload()
	if !strings.HasPrefix(before, "500,700,2,") || afterNews != before || view() != before {
		t.Errorf("the view was %s, is %s after news, and %s after a reload", before, afterNews, view())
	}

	t.Log("on a phone")
	tab.Resize(390, 844)
	tab.Click("#fit")
	checkDrawing(t, tab, 151)
	checkNothingIsClipped(t, tab)
	tab.Screenshot("house-phone-all")
	tab.Type("/radio alarm garden" + kb.Enter)
	tab.Expect("#panel .meaning", "garden_sprinkler=1")
	if top := browsertest.Eval[int](tab, `document.getElementById("panel").scrollTop`); top != 0 {
		t.Errorf("the panel shows a new state from %d pixels down", top)
	}
	checkNothingIsClipped(t, tab)
	tab.Screenshot("house-phone")

	browsertest.Eval[string](tab, `location.hash = "#/state/152"`)
	tab.Expect("#trouble", "does not have #/state/152 yet")
	r.find(step{"STAY\r\n", "200 fine\r\n", 152})
	tab.Expect("#panel h3", "State 152")
	if got := tab.Text("#trouble"); got != "" {
		t.Errorf("the page still says %q", got)
	}
}
