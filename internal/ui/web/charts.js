// Coverage, states and speed over the time spent fuzzing.

/** @typedef {{title: string, unit: string, values: (samples: Sample[]) => number[]}} Series */

/** @type {Series[]} */
const SERIES = [
  { title: "Coverage", unit: "edges", values: (samples) => samples.map((sample) => sample.edges) },
  { title: "States", unit: "states", values: (samples) => samples.map((sample) => sample.states) },
  { title: "Current speed", unit: "executions/s", values: speeds },
];

/**
 * Executions are counted as jobs end, so the speed is a mean over some seconds.
 * @param {Sample[]} samples
 */
function speeds(samples) {
  const span = Math.max(3, (samples.at(-1)?.seconds ?? 0) / 50);
  let first = 0;
  return samples.map((sample, i) => {
    while (first + 1 < i && sample.seconds - samples[first + 1].seconds >= span) first++;
    const seconds = sample.seconds - samples[first].seconds;
    return seconds > 0 ? (sample.executions - samples[first].executions) / seconds : 0;
  });
}

/**
 * Returns the smallest of 1, 2 and 5 times a power of ten that is at least n.
 * @param {number} n
 */
function roundStep(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return power * ([1, 2, 5].find((step) => step * power >= n) ?? 10);
}

/** @type {(seconds: number) => number} */
const timeStep = (seconds) => [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200].find((step) => step >= seconds) ?? 86400 * roundStep(seconds / 86400);

/** @type {(step: number, last: number) => number[]} */
const multiples = (step, last) => Array.from({ length: Math.floor(last / step) + 1 }, (_, i) => i * step);

class Chart {
  /** @param {Series} series */
  constructor(series) {
    this.series = series;
    /** @type {Campaign | undefined} */
    this.campaign = undefined;
    /**
     * Where the pointer is, from the plot's left.
     * @type {number | undefined}
     */
    this.pointer = undefined;
    this.reading = html("span", { class: "quiet reading" });
    this.plot = svg("svg", { role: "img", "aria-label": `${series.title} over time` });
    part("charts").append(html("figure", { class: "card chart" }, html("figcaption", {}, html("h2", {}, series.title), this.reading), this.plot));
    /** @type {(pointer: number | undefined) => void} */
    const point = (pointer) => {
      this.pointer = pointer;
      this.draw();
    };
    this.plot.addEventListener("pointermove", (event) => point(event.clientX - this.plot.getBoundingClientRect().left));
    this.plot.addEventListener("pointerleave", () => point(undefined));
    new ResizeObserver(() => this.draw()).observe(this.plot);
  }

  /** @param {Campaign} campaign */
  show(campaign) {
    this.campaign = campaign;
    this.draw();
  }

  draw() {
    const samples = this.campaign?.timeline ?? [];
    if (!this.campaign || samples.length < 2) {
      patch(this.reading, [this.campaign?.reading ? "reading the log…" : "nothing yet"]);
      this.plot.replaceChildren();
      return;
    }
    const { width, height } = this.plot.getBoundingClientRect();
    const values = this.series.values(samples);
    const end = Math.max(samples[samples.length - 1].seconds, 0.001);
    const step = roundStep(Math.max(Math.max(...values) / 4, 1));
    const top = step * Math.max(Math.ceil(Math.max(...values) / step), 1);
    const [left, right, bottom] = [12 + 7 * grouped(top).length, width - 14, height - 20];
    /** @type {(seconds: number) => number} */
    const x = (seconds) => left + ((right - left) * seconds) / end;
    /** @type {(value: number) => number} */
    const y = (value) => bottom - ((bottom - 8) * value) / top;
    const line = samples.map((sample, i) => `${i ? "L" : "M"}${x(sample.seconds).toFixed(1)} ${y(values[i]).toFixed(1)}`).join("");
    const pointer = this.pointer ?? right;
    const at = Math.max(samples.findLastIndex((sample) => x(sample.seconds) <= pointer + 0.5), 0);
    const findings = this.campaign.findings.list.flatMap(({ seconds, title }) =>
      seconds === undefined ? [] : svg("path", { class: "mark", d: `M${x(seconds)} ${bottom - 7}l4 7h-8z` }, svg("title", {}, title)),
    );
    patch(this.reading, [html("b", {}, grouped(values[at])), ` ${this.series.unit} at ${duration(samples[at].seconds)}`, this.campaign.reading && "; reading on…"]);
    patch(this.plot, [
      ...multiples(step, top).flatMap((value) => [
        svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
        svg("text", { class: "level", x: left - 6, y: y(value) }, grouped(value)),
      ]),
      ...multiples(timeStep(end / 5), end).map((seconds) => svg("text", { class: "time", x: x(seconds), y: height - 5 }, duration(seconds))),
      svg("path", { class: "area", d: `${line}V${bottom}H${x(samples[0].seconds)}z` }),
      svg("path", { class: "curve", d: line }),
      ...findings,
      svg("circle", { cx: x(samples[at].seconds), cy: y(values[at]), r: 3.5 }),
    ]);
  }
}
