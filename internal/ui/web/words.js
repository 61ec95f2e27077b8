// Numbers and texts, as people read them.

/** @type {(n: number) => string} */
const grouped = (n) => n.toLocaleString("en-US", { maximumFractionDigits: n < 10 ? 1 : 0 });

/** @type {(n: number, noun: string) => string} */
const count = (n, noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 10) return `${grouped(seconds)}s`;
  const whole = Math.round(seconds);
  const parts = [Math.floor(whole / 86400), Math.floor(whole / 3600) % 24, Math.floor(whole / 60) % 60, whole % 60];
  const first = parts.findIndex((n) => n > 0);
  return parts.map((n, i) => (n > 0 && i <= first + 1 ? n + "dhms"[i] : "")).join("");
}

/** @type {(text: string, most: number) => string} */
const shorten = (text, most) => ([...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text);

/**
 * Returns a message as an arrow's label, which has no room for the line's end.
 * @param {string} message
 */
const caption = (message) => shorten(message.replace(/(?<!\\)(\\r)?\\n$/, "") || message || "(empty)", 18);

/**
 * Breaks a label into lines at spaces. A word may overhang a little, and beyond that breaks after an equals sign or a dot.
 * @param {string} label
 * @param {number} width in characters
 * @param {number} most lines
 */
function wrap(label, width, most) {
  const lines = [];
  let rest = label;
  const widest = Math.floor(1.3 * width);
  while (rest.length > width && lines.length < most - 1) {
    const [head, word] = [rest.slice(0, width + 1), rest.split(" ", 1)[0].length];
    const ends = [head.lastIndexOf(" "), word <= widest ? word : -1, head.lastIndexOf("="), head.lastIndexOf(".")];
    const end = (ends.find((at) => at > 0) ?? width - 1) + 1;
    lines.push(rest.slice(0, end).trimEnd());
    rest = rest.slice(end);
  }
  return rest === "" ? lines : [...lines, shorten(rest, widest)];
}
