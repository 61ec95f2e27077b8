// The end of the page's address says what it shows, as in #/state/5/with/4, #/transition/2-1, #/epsilon/30/state/5
// or #/finding/ID. Any other text is searched for. That makes the more lasting link to a campaign that still runs,
// since its states are numbered anew whenever it learns.

/**
 * A link names a finding, or a choice in the machine of a radius. Without one, the machine is the campaign's own.
 * @typedef {Choice & {epsilon?: number, finding?: string}} Target
 */

/** @param {Target} target */
function linkTo({ epsilon, state, other, transition, finding }) {
  const parts = Object.entries({ epsilon, state, with: other, transition, finding }).filter(([, value]) => value !== undefined);
  return "#" + parts.map(([name, value]) => `/${name}/${encodeURIComponent(value ?? "")}`).join("");
}

/**
 * Returns what a link names, or the text to search for if it is none of linkTo's.
 * @param {string} hash
 * @returns {Target | string}
 */
function parseLink(hash) {
  // Unlike decodeURIComponent, this takes a stray percent sign as it is.
  const text = new URLSearchParams(hash.replace("#", "text=")).get("text") ?? "";
  const match = text.match(/^(?:\/epsilon\/(\d+))?(?:\/state\/(\d+)(?:\/with\/(\d+))?|\/transition\/(\d+-\d+)|\/finding\/(.+))?$/);
  if (!match) return text;
  const [epsilon, state, other] = match.slice(1, 4).map((digits) => (digits === undefined ? undefined : Number(digits)));
  return { epsilon, state, other, transition: match[4], finding: match[5] };
}

/** @type {(target: Target, what: string) => HTMLElement} */
const permalink = (target, what) => html("a", { class: "permalink", href: linkTo(target), "aria-label": `Link to ${what}` }, "link");
