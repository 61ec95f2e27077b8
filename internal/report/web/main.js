// Puts the page together, and keeps it up to date while statewalk ui serves it.

const POLL_MS = 1000;

/** The figures at the top, by their keys in `status --json`. */
const TILES = {
  elapsed_seconds: "time", executions: "executions", executions_per_second: "per second", edges: "edges",
  corpus: "corpus", states: "states", transitions: "transitions", crashes: "crashes", hangs: "hangs",
};

/** @type {Machine} */
const NO_MACHINE = { states: [], transitions: [], statesLeftOut: 0, transitionsLeftOut: 0 };

class Page {
  constructor() {
    /** @type {Campaign} */
    this.campaign = JSON.parse(part("campaign-data").textContent ?? "");
    /** @type {Sweep | null} */
    this.sweep = JSON.parse(part("sweep-data").textContent ?? "");
    this.sweepVersion = this.campaign.sweepVersion;
    this.explorer = new Explorer(this.ownModel());
    this.slider = new Slider(() => this.showMachine());
    this.charts = SERIES.map((series) => new Chart(series));
    part("findings").addEventListener("click", (event) => {
      const choice = choiceAt(event);
      if (!choice) return;
      part("own").click();
      this.explorer.choose(choice, true);
      part("machine").scrollIntoView({ block: "nearest" });
    });
  }

  ownModel() {
    const { atlas, name, inference } = this.campaign;
    return new Model(atlas, atlas.machines[0], `${name} ${inference}`);
  }

  show() {
    const { name, server, method, running, served, latest, figures, findings, trouble } = this.campaign;
    document.title = `${name || "campaign"} · statewalk`;
    patch(part("name"), [name || "statewalk"]);
    patch(part("phase"), [running ? (served ? "running" : "was running") : latest ? "stopped" : "not begun"]);
    part("phase").classList.toggle("good", running);
    patch(part("about"), [[server, method && `${method} inference`, latest].filter(Boolean).join(" · ")]);
    const tiles = Object.entries(TILES).flatMap(([key, title]) =>
      figures
        .filter((figure) => figure.key === key)
        .map(({ text, description }) =>
          html("div", { title: description, "data-figure": key, class: ["crashes", "hangs"].includes(key) && text !== "0" && "bad" }, html("dt", {}, title), html("dd", {}, text)),
        ),
    );
    patch(part("tiles"), tiles);
    const rows = figures.map(({ key, text, description }) => html("tr", {}, html("th", {}, key.replaceAll("_", " ")), html("td", {}, text), html("td", { class: "quiet" }, description)));
    patch(part("figures"), rows);
    patch(part("findings"), findingList(findings, this.ownModel()));
    this.warn(trouble);
    this.showMachine();
    for (const chart of this.charts) chart.show(this.campaign);
  }

  showMachine() {
    const radius = this.slider.show(this.campaign, this.sweep);
    const model =
      radius && this.sweep
        ? new Model(this.sweep.atlas, this.sweep.atlas.machines[radius.machine] ?? NO_MACHINE, `sweep ${this.sweep.executions} ${radius.epsilon}`)
        : this.ownModel();
    const { states, transitions, statesLeftOut, transitionsLeftOut } = model.machine;
    const size = radius ?? { states: states.length - 1 + statesLeftOut, transitions: transitions.length + transitionsLeftOut };
    const cut = statesLeftOut + transitionsLeftOut > 0 && `; drawn: ${grouped(states.length - 1)} and ${grouped(transitions.length)}`;
    patch(part("size"), [`${count(size.states, "state")}, ${count(size.transitions, "transition")}`, cut]);
    part("blank").hidden = states.length > 1;
    const unreached = this.campaign.inference > 1 ? "The states are being inferred anew." : "No input has reached a state yet.";
    patch(part("blank"), [states.length === 0 ? "This machine is left out, to bound the page's size." : unreached]);
    this.explorer.show(model);
  }

  /** @param {string} trouble */
  warn(trouble) {
    part("trouble").hidden = trouble === "";
    patch(part("trouble"), [trouble]);
  }

  async follow() {
    for (let shown = ""; ; ) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (document.hidden) continue;
      const version = await this.load(shown).catch(() => undefined);
      if (version === undefined) this.warn("statewalk ui does not answer. This is the last that it showed.");
      else if (version !== shown) this.show();
      shown = version ?? "";
    }
  }

  /**
   * Fetches the documents if they are not of the version shown, and returns theirs.
   * @param {string} shown
   */
  async load(shown) {
    const response = await fetch("campaign.json", { cache: "no-cache" });
    const [version, text] = [response.headers.get("ETag") ?? "", await response.text()];
    if (response.ok && version === shown) return version;
    this.campaign = JSON.parse(text);
    if (this.campaign.sweepVersion !== this.sweepVersion) {
      this.sweep = await (await fetch("sweep.json", { cache: "no-cache" })).json();
      this.sweepVersion = this.campaign.sweepVersion;
    }
    return version;
  }
}

const page = new Page();
page.show();
// Unlike decodeURIComponent, this takes a stray percent sign as it is.
page.explorer.chooseFirst(new URLSearchParams(location.hash.replace("#", "query=")).get("query") ?? "");
if (page.campaign.served) page.follow();
