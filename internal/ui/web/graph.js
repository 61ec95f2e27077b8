// Draws a machine, and highlights parts of it.

/**
 * What stands out: states and transitions by their IDs and keys.
 * @typedef {{states: Set<number>, transitions: Set<string>, way: Set<string>}} Highlighted
 */

const LINE_HEIGHT = 14;
const CAPTION_HEIGHT = 16;
/** Beyond this many, the labels of lit transitions would hide the drawing. */
const MOST_CAPTIONS = 60;

class Graph {
  constructor() {
    this.frame = byID("graph", SVGSVGElement);
    this.scene = byID("scene", SVGGElement);
    this.camera = new Camera(this.frame, this.scene, () => this.captionScale() === this.captioned || this.labelHighlight());
    /** @type {Layout} */
    this.layout = { rects: new Map(), routes: new Map(), w: 1, h: 1 };
    /** @type {Map<number, SVGElement>} */
    this.nodes = new Map();
    /** @type {Map<string, {element: SVGElement, line: SVGPathElement, caption: string}>} */
    this.edges = new Map();
    this.captions = svg("g");
    /** @type {Highlighted | undefined} */
    this.highlight = undefined;
    /** captioned is the scale of the captions. */
    this.captioned = 1;
    /** drawn is equal for models that look the same. */
    this.drawn = "";
    /** faint counts the transitions that have no route. */
    this.faint = 0;
    this.ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
  }

  /**
   * @param {string} text
   * @param {number} size of the font
   */
  measure(text, size) {
    return (this.ruler.measureText(text).width * size) / 100;
  }

  /** @param {string} text */
  captionSize(text) {
    return { w: this.measure(text, 11) + 8, h: CAPTION_HEIGHT };
  }

  /**
   * Draws the model, unless it looks as before. If the user has moved the view, the anchor keeps its place in it.
   * @param {Model} model
   * @param {number} [anchor]
   */
  draw(model, anchor = START) {
    const { states, transitions } = model.machine;
    const room = this.camera.room();
    const look = JSON.stringify([this.camera.moved || room, states.map((s) => [s.id, s.label, s.seed]), transitions.map((t) => [t.from, t.to, t.seed, model.message(t)])]);
    if (look === this.drawn) return;
    this.drawn = look;
    this.ruler.font = `100px ${getComputedStyle(this.frame).fontFamily}`;
    const boxes = states.map(({ id }) => this.box(id, model.label(id), states.length > 30 ? 2 : 3));
    const links = transitions
      .filter((t) => t.from !== t.to)
      .map((t) => ({ key: keyOf(t), from: t.from, to: t.to, seed: t.seed, ...this.captionSize(caption(model.message(t))) }));
    const before = this.layout.rects.get(anchor);
    this.layout = boxes.length > 0 ? layOut(boxes, links, room) : { rects: new Map(), routes: new Map(), w: 1, h: 1 };
    this.faint = links.length - this.layout.routes.size;

    const focused = [...this.nodes].find(([, node]) => node === document.activeElement)?.[0];
    this.nodes = new Map(boxes.map((box) => [box.id, this.node(known(model.states, box.id), box, model.label(box.id))]));
    this.edges = new Map([...model.transitions].map(([key, t]) => [key, this.edge(t, model.message(t))]));
    /** @type {(kind: string) => SVGElement} */
    const layer = (kind) => fill(svg("g"), {}, [...this.edges.values()].map((edge) => edge.element).filter((edge) => edge.classList.contains(kind)));
    this.scene.replaceChildren(layer("faint"), layer("routed"), layer("loop"), fill(svg("g"), {}, [...this.nodes.values()]), this.captions);
    this.frame.style.setProperty("--faint", String(Math.min(0.3, Math.max(0.05, 2 / Math.sqrt(this.faint + 1)))));
    this.frame.classList.toggle("crowded", states.length > MOST_LAYERED_STATES);
    this.rove(focused ?? anchor, focused !== undefined);

    const after = this.layout.rects.get(anchor);
    if (this.camera.moved && before && after) this.camera.pan((before.x - after.x) * this.camera.scale, (before.y - after.y) * this.camera.scale);
    else this.camera.fit(this.layout);
  }

  /**
   * @param {number} id
   * @param {string} label
   * @param {number} most lines
   */
  box(id, label, most) {
    const lines = wrap(label, 24, most);
    const number = Math.max(this.measure(String(id), 12) + 16, 30);
    const w = lines.length === 0 ? Math.max(number, 38) : number + Math.max(...lines.map((line) => this.measure(line, 12))) + 8;
    return { id, lines, number, w, h: Math.max(lines.length, 1) * LINE_HEIGHT + 12 };
  }

  /**
   * @param {State} state
   * @param {ReturnType<Graph["box"]>} box
   * @param {string} label
   */
  node(state, { id, lines, number, w, h }, label) {
    const { x, y } = known(this.layout.rects, id);
    const name = `State ${id}${label && ": " + label}`;
    const kind = `node ${originOf(state)}${id === START ? " start" : ""}${lines.length > 0 ? " labelled" : ""}`;
    return svg(
      "g",
      { class: kind, transform: `translate(${x} ${y})`, "data-state": id, role: "button", tabindex: -1, "aria-label": name },
      svg("title", {}, name),
      svg("rect", { x: -w / 2, y: -h / 2, width: w, height: h, rx: 7 }),
      svg("text", { class: "number", x: lines.length > 0 ? (number - w) / 2 : 0 }, String(id)),
      ...lines.map((line, i) => svg("text", { class: "label", x: number - w / 2 - 2, y: (i - (lines.length - 1) / 2) * LINE_HEIGHT }, line)),
      lines.length > 0 && svg("text", { class: "distant" }, String(id)),
    );
  }

  /**
   * @param {Transition} t
   * @param {string} message
   */
  edge(t, message) {
    const key = keyOf(t);
    const route = this.layout.routes.get(key);
    const [from, to] = [known(this.layout.rects, t.from), known(this.layout.rects, t.to)];
    const d = route?.path ?? (from === to ? ring(from) : bow(from, to));
    const line = /** @type {SVGPathElement} */ (svg("path", { class: "line", d }));
    const element = svg(
      "g",
      { class: `edge ${originOf(t)} ${route ? "routed" : from === to ? "loop" : "faint"}`, "data-transition": key },
      svg("title", {}, `${t.from} → ${t.to}: ${message}`),
      svg("path", { class: "reach", d }),
      line,
      route?.label && this.caption(caption(message), route.label),
    );
    return { element, line, caption: route?.label || from === to ? "" : caption(message) };
  }

  /**
   * @param {string} text
   * @param {Point} at
   * @param {string} [transition]
   */
  caption(text, { x, y }, transition, scale = 1) {
    const { w, h } = this.captionSize(text);
    return svg(
      "g",
      { class: "caption", transform: `translate(${x} ${y}) scale(${scale})`, "data-transition": transition },
      svg("rect", { x: -w / 2, y: -h / 2, width: w, height: h, rx: 4 }),
      svg("text", {}, text),
    );
  }

  /**
   * @param {Highlighted | undefined} highlight dims all else
   * @param {Choice} choice
   */
  show(highlight, choice) {
    this.frame.classList.toggle("dimmed", highlight !== undefined);
    for (const [id, node] of this.nodes) {
      node.classList.toggle("lit", highlight?.states.has(id) ?? false);
      node.classList.toggle("chosen", id === choice.state || id === choice.other);
    }
    for (const [key, { element }] of this.edges) {
      element.classList.toggle("lit", highlight?.transitions.has(key) ?? false);
      element.classList.toggle("way", highlight?.way.has(key) ?? false);
      element.classList.toggle("chosen", key === choice.transition);
    }
    this.highlight = highlight;
    this.labelHighlight();
  }

  /** The labels of lit transitions stay legible from afar. */
  captionScale() {
    return Math.max(1, LEGIBLE / this.camera.scale);
  }

  labelHighlight() {
    this.captioned = this.captionScale();
    this.captions.replaceChildren(...(this.highlight ? this.captionsWithRoom(this.highlight) : []));
  }

  /**
   * Labels the lit transitions that have no label of their own, each at the first free spot on its line.
   * @param {Highlighted} highlight
   */
  captionsWithRoom(highlight) {
    const keys = [...new Set([...highlight.way, ...highlight.transitions])].filter((key) => this.edges.has(key));
    const taken = [...highlight.states].flatMap((id) => this.layout.rects.get(id) ?? []);
    for (const key of keys) {
      const label = this.layout.routes.get(key)?.label;
      if (label) taken.push({ ...label, ...this.captionSize("m".repeat(18)) });
    }
    return keys.slice(0, MOST_CAPTIONS).flatMap((key) => {
      const { line, caption: text } = known(this.edges, key);
      if (text === "") return [];
      const [length, { w, h }] = [line.getTotalLength(), this.captionSize(text)];
      for (const share of [0.5, 0.65, 0.35, 0.8, 0.2]) {
        const { x, y } = line.getPointAtLength(length * share);
        const spot = { x, y, w: w * this.captioned, h: h * this.captioned };
        if (taken.some((other) => Math.abs(other.x - x) < (other.w + spot.w) / 2 + 3 && Math.abs(other.y - y) < (other.h + spot.h) / 2 + 3)) continue;
        taken.push(spot);
        return [this.caption(text, spot, key, this.captioned)];
      }
      return [];
    });
  }

  /**
   * Makes one state the drawing's stop for the Tab key.
   * @param {number} id
   * @param {boolean} focus
   */
  rove(id, focus) {
    const stop = this.nodes.get(id) ?? this.nodes.get(START);
    for (const node of this.nodes.values()) node.tabIndex = node === stop ? 0 : -1;
    if (focus) stop?.focus({ preventScroll: true });
  }

  /** @param {number} id */
  reveal(id) {
    const rect = this.layout.rects.get(id);
    if (rect) this.camera.reveal(rect, this.layout);
  }

  /**
   * Returns the nearest state in a direction, or the same if there is none.
   * @param {number} id
   * @param {Point} direction
   */
  next(id, direction) {
    const from = known(this.layout.rects, id);
    let [best, least] = [id, Infinity];
    for (const [other, { x, y }] of this.layout.rects) {
      const ahead = (x - from.x) * direction.x + (y - from.y) * direction.y;
      const cost = ahead + 3 * Math.abs((x - from.x) * direction.y - (y - from.y) * direction.x);
      if (ahead > 1 && cost < least) [best, least] = [other, cost];
    }
    return best;
  }
}
