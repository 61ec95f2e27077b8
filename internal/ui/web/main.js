// Puts the page together, and keeps it up to date while statewalk ui serves it.

const POLL_MS = 1000;

/** The figures at the top, by their keys in `status --json`. */
const TILES = {
  elapsed_seconds: "time", executions: "executions", executions_per_second: "mean executions/s", edges: "edges",
  corpus: "corpus", states: "states", transitions: "transitions", crashes: "crashes", hangs: "hangs",
};

class Page {
  constructor() {
    /** @type {Campaign} */
    this.campaign = JSON.parse(part("campaign-data").textContent ?? "");
    /** @type {Sweep | null} */
    this.sweep = JSON.parse(part("sweep-data").textContent ?? "");
    this.sweepVersion = this.campaign.sweepVersion;
    this.own = this.ownModel();
    /**
     * What the address names, until the page has it or the user chooses something else.
     * @type {Target | undefined}
     */
    this.awaited = undefined;
    /** linked is the link to the selection when that last changed. Until it does again, the address may name a finding. */
    this.linked = linkTo({});
    this.explorer = new Explorer(this.own, () => this.chosen());
    this.slider = new Slider(() => {
      this.showMachine();
      this.chosen();
    });
    this.charts = SERIES.map((series) => new Chart(series));
    part("findings").addEventListener("click", (event) => {
      const choice = choiceAt(event);
      if (!choice) return;
      part("own").click();
      this.explorer.choose(choice, true);
      part("machine").scrollIntoView({ block: "nearest" });
    });
    addEventListener("hashchange", () => this.readAddress());
  }

  ownModel() {
    const { machineSet, name, inference } = this.campaign;
    return new Model(machineSet, 0, `${name} ${inference}`);
  }

  show() {
    const { name, server, method, phase, stopReason, served, latest, figures, findings, trouble } = this.campaign;
    document.title = `${name || "campaign"} · statewalk`;
    patch(part("name"), [name || "statewalk"]);
    patch(part("phase"), [phase === "running" && !served ? "was running" : phase]);
    part("phase").classList.toggle("good", phase === "running");
    part("phase").classList.toggle("bad", phase === "killed");
    patch(part("about"), [[server, method && `${method} inference`, latest, phase !== "running" && stopReason].filter(Boolean).join(" · ")]);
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
    patch(part("finding-counts"), [findingCounts(findings)]);
    patch(part("findings"), findingList(findings, this.own));
    this.warn(trouble);
    this.showMachine();
    for (const chart of this.charts) chart.show(this.campaign);
    if (this.awaited) this.goTo(this.awaited);
    else this.writeAddress();
  }

  chosen() {
    if (this.awaited) this.warn(this.campaign.trouble);
    this.awaited = undefined;
    this.writeAddress();
  }

  writeAddress() {
    const link = linkTo({ ...this.explorer.choice, epsilon: this.explorer.model.epsilon });
    if (link !== this.linked) history.replaceState(null, "", link);
    this.linked = link;
  }

  readAddress() {
    const target = parseLink(location.hash);
    if (typeof target === "string") this.explorer.chooseFirst(target);
    else this.goTo(target);
  }

  /** @param {Target} target */
  goTo(target) {
    this.awaited = target;
    if (target.finding === undefined ? this.goToChoice(target) : revealFinding(target.finding)) this.chosen();
    else this.warn(this.campaign.trouble || `This page does not have ${linkTo(target)}${this.campaign.served ? " yet" : ""}.`);
  }

  /**
   * Reports whether the page has the choice.
   * @param {Target} target
   */
  goToChoice({ epsilon, state, other, transition }) {
    const choice = { state, other, transition };
    const empty = state === undefined && transition === undefined;
    this.slider.epsilon = epsilon;
    this.showMachine();
    if (this.explorer.model.epsilon !== epsilon || !(empty || this.explorer.model.chosen(choice))) return false;
    this.explorer.choose(choice, !empty);
    if (empty) return true;
    part("machine").scrollIntoView({ block: "nearest" });
    this.explorer.graph.rove(this.explorer.anchor(), true);
    return true;
  }

  showMachine() {
    const radius = this.slider.show(this.campaign, this.sweep);
    const model =
      radius && this.sweep
        ? new Model(this.sweep.machineSet, radius.machine, `sweep ${this.sweep.executions} ${radius.epsilon}`, radius.epsilon)
        : this.own;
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
    this.own = this.ownModel();
    if (this.campaign.sweepVersion !== this.sweepVersion) {
      this.sweep = await (await fetch("sweep.json", { cache: "no-cache" })).json();
      this.sweepVersion = this.campaign.sweepVersion;
    }
    return version;
  }
}

const page = new Page();
page.show();
if (page.campaign.served) {
  // A cookie has the token by now, and a link that is passed on must not.
  history.replaceState(null, "", location.pathname + location.hash);
  page.follow();
}
page.readAddress();
keepView(page.explorer.graph.camera);
