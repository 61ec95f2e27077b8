// The drawing and its panel, and how the mouse and the keyboard choose in them. A click or an arrow key chooses, and
// with Shift compares two states. Escape goes back to the overview, / searches, + and - zoom, and 0 shows all.

/** @type {Record<string, Point | undefined>} */
const DIRECTIONS = { ArrowLeft: { x: -1, y: 0 }, ArrowRight: { x: 1, y: 0 }, ArrowUp: { x: 0, y: -1 }, ArrowDown: { x: 0, y: 1 } };

class Explorer {
  /**
   * @param {Model} model
   * @param {() => void} changed is called after the user has chosen
   */
  constructor(model, changed) {
    this.model = model;
    this.changed = changed;
    this.graph = new Graph();
    this.panel = part("panel");
    this.search = byID("search", HTMLInputElement);
    /** @type {Choice} */
    this.choice = {};
    /**
     * The user's last choice, and where it was made. A machine that lacks it does not lose it for the next.
     * @type {{choice: Choice, model: Model}}
     */
    this.made = { choice: {}, model };
    /** @type {Choice | undefined} */
    this.pointed = undefined;
    /** searching says that the panel has the search's results. */
    this.searching = false;
    this.listenToMouse();
    this.listenToKeys();
    new ResizeObserver(() => this.graph.camera.moved || this.show(this.model)).observe(this.graph.frame);
  }

  /** @param {Model} model */
  show(model) {
    const renumbered = model.numbering !== this.model.numbering;
    const zoomed = this.graph.camera.moved;
    if (renumbered) {
      this.graph.camera.moved = false;
      this.pointed = undefined;
    }
    this.model = model;
    this.choice = model.adopt(this.made.choice, this.made.model);
    this.graph.draw(model, this.anchor());
    part("merged").hidden = model.merged.size === 0;
    part("faint-choice").hidden = this.graph.faint === 0;
    part("faint-count").textContent = `${count(this.graph.faint, "more transition")}, drawn faint`;
    this.explain();
    if (renumbered && zoomed && model.chosen(this.choice)) this.graph.reveal(this.anchor());
  }

  anchor() {
    return this.choice.state ?? this.model.transitions.get(this.choice.transition ?? "")?.to ?? START;
  }

  explain() {
    const content = new Panel(this.model);
    patch(this.panel, this.searching ? content.search(this.found()) : content.choice(this.choice));
    const menu = this.panel.querySelector("select");
    if (menu && menu !== document.activeElement) menu.value = String(this.choice.other ?? "");
    this.highlight();
  }

  /** Shows another subject, from its top. */
  explainAnew() {
    this.panel.replaceChildren();
    this.panel.scrollTop = 0;
    this.explain();
  }

  found() {
    return this.model.search(this.search.value.trim());
  }

  highlight() {
    const found = this.searching && this.found();
    const standing = found ? highlightOn(found.transitions, found.states.map(({ id }) => id)) : highlightOf(this.model, this.choice);
    this.graph.show(highlightOf(this.model, this.pointed ?? {}) ?? standing, found ? {} : this.choice);
  }

  /**
   * @param {Choice} choice
   * @param {boolean} [reveal] brings it into view
   */
  choose(choice, reveal = false) {
    const focusInPanel = this.panel.contains(document.activeElement);
    this.choice = choice;
    this.made = { choice, model: this.model };
    this.pointed = undefined;
    this.searching = false;
    this.explainAnew();
    this.changed();
    if (focusInPanel) this.panel.focus({ preventScroll: true });
    if (this.model.chosen(choice)) this.graph.rove(this.anchor(), false);
    if (reveal) this.graph.reveal(choice.other ?? this.anchor());
  }

  /**
   * Chooses the first that a search finds, if any.
   * @param {string} query
   */
  chooseFirst(query) {
    const { states: [state], transitions: [t] } = this.model.search(query);
    if (query === "" || !(state || t)) return;
    this.choose(state ? { state: state.id } : { transition: keyOf(t) }, true);
    this.graph.rove(this.anchor(), true);
  }

  /**
   * Chooses what an event happened on, or led to. With Shift, a second state is compared with the first.
   * @param {MouseEvent | KeyboardEvent} event
   * @param {boolean} reveal
   */
  chooseAt(event, reveal, choice = choiceAt(event) ?? {}) {
    const compares = event.shiftKey && this.choice.state !== undefined && choice.state !== undefined && choice.state !== this.choice.state;
    this.choose(compares ? { state: this.choice.state, other: choice.state } : choice, reveal);
  }

  /** @param {Choice | undefined} choice */
  point(choice) {
    if (JSON.stringify(choice) === JSON.stringify(this.pointed)) return;
    this.pointed = choice;
    this.highlight();
  }

  listenToMouse() {
    const { frame, camera } = this.graph;
    frame.addEventListener("click", (event) => this.chooseAt(event, false));
    // Once something is chosen, its highlight stays, so that the pointer can travel to one of its transitions.
    frame.addEventListener("pointerover", (event) => {
      const choice = choiceAt(event);
      this.point(this.searching || this.model.chosen(this.choice) || choice?.state === undefined ? undefined : choice);
    });
    frame.addEventListener("pointerleave", () => this.point(undefined));
    this.panel.addEventListener("pointermove", (event) => this.point(choiceAt(event)));
    this.panel.addEventListener("pointerleave", () => this.point(undefined));
    this.panel.addEventListener("click", (event) => choiceAt(event) && this.chooseAt(event, true));
    this.panel.addEventListener("change", ({ target }) => {
      if (!(target instanceof HTMLSelectElement)) return;
      this.choice = { state: this.choice.state, other: target.value === "" ? undefined : Number(target.value) };
      this.made = { choice: this.choice, model: this.model };
      this.explain();
      this.changed();
    });
    part("zoom-in").addEventListener("click", () => camera.zoom(1.4));
    part("zoom-out").addEventListener("click", () => camera.zoom(1 / 1.4));
    part("fit").addEventListener("click", () => camera.fit(this.graph.layout));
    const faint = byID("faint", HTMLInputElement);
    faint.addEventListener("change", () => frame.classList.toggle("plain", !faint.checked));
  }

  /**
   * Up and down go through the panel's rows, also from the search box. In the drawing, all four arrows choose the next state.
   * Left and right lead there from the panel, and from a page that has no focus.
   * @param {KeyboardEvent} event
   * @param {Point} direction
   */
  arrow(event, direction) {
    const target = /** @type {Element} */ (event.target);
    if (direction.x === 0 && target.matches("#search, .row")) {
      const stops = [this.search, .../** @type {NodeListOf<HTMLElement>} */ (this.panel.querySelectorAll(".row"))];
      event.preventDefault();
      stops[stops.findIndex((stop) => stop === target) + direction.y]?.focus();
    } else if (this.graph.frame.contains(target) || (direction.y === 0 && target.matches("body, #panel, #panel button, .buttons button"))) {
      const from = (target.matches(".node") ? choiceAt(event)?.state : this.choice.other) ?? this.anchor();
      if (!this.model.states.has(from)) return;
      event.preventDefault();
      const state = this.graph.next(from, direction);
      this.chooseAt(event, true, { state });
      this.graph.rove(state, true);
    }
  }

  listenToKeys() {
    this.graph.frame.addEventListener("keydown", (event) => {
      if (!choiceAt(event) || !(event.key === "Enter" || event.key === " ")) return;
      event.preventDefault();
      this.chooseAt(event, true);
    });
    this.search.addEventListener("input", () => {
      this.searching = this.search.value.trim() !== "";
      this.explainAnew();
    });
    this.search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.chooseFirst(this.search.value.trim());
    });
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") {
        this.search.value = "";
        this.search.blur();
        this.choose({});
      }
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const direction = DIRECTIONS[event.key];
      if (direction) this.arrow(event, direction);
      if (event.target === this.search || event.target instanceof HTMLSelectElement) return;
      const control = { "/": "search", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "fit" }[event.key];
      if (!control) return;
      event.preventDefault();
      if (control === "search") this.search.select();
      else part(control).click();
    });
  }
}
