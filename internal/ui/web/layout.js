// Chooses where states and transitions go. The more there are, the fewer transitions get room of their own.

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{id: number, w: number, h: number}} Box
 * @typedef {Point & {w: number, h: number}} Rect its point is the centre
 * @typedef {{key: string, from: number, to: number, seed: boolean, w: number, h: number}} Link a transition that is no loop, and its label's size
 * @typedef {{path: string, label?: Point}} Route
 * @typedef {{rects: Map<number, Rect>, routes: Map<string, Route>, w: number, h: number}} Layout
 * @typedef {{order: number[], depth: Map<number, number>, entry: Map<number, Link>}} Tree a shortest way to each state, nearest first
 */

/** Text stays legible down to this scale. */
const LEGIBLE = 0.72;
/** Beyond these, no layered drawing fits a screen. */
const MOST_LAYERED_STATES = 60;
const MOST_LAYERED_LINKS = 80;

/**
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key which the map has
 */
const known = (map, key) => /** @type {V} */ (map.get(key));

/** @type {(numbers: number[]) => number} */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/**
 * @param {Box[]} boxes
 * @param {Link[]} links
 * @returns {Tree}
 */
function shortestWays(boxes, links) {
  /** @type {Map<number, Link[]>} */
  const leaving = new Map(boxes.map((box) => [box.id, []]));
  for (const link of links) known(leaving, link.from).push(link);
  /** @type {Tree} */
  const tree = { order: [], depth: new Map(), entry: new Map() };
  for (const { id: root } of boxes) {
    if (tree.depth.has(root)) continue;
    tree.depth.set(root, root === START ? 0 : 1);
    for (let front = [root]; front.length > 0; ) {
      tree.order.push(...front);
      const onward = front.flatMap((id) => known(leaving, id)).sort((a, b) => Number(b.seed) - Number(a.seed));
      front = [];
      for (const link of onward) {
        if (tree.depth.has(link.to)) continue;
        tree.depth.set(link.to, known(tree.depth, link.from) + 1);
        tree.entry.set(link.to, link);
        front.push(link.to);
      }
    }
  }
  return tree;
}

/**
 * Returns the positions nearest to the wanted ones at which things of these
 * sizes, in this order, do not overlap. Neighbours that would are pooled.
 * @param {number[]} wanted
 * @param {number[]} sizes
 */
function spread(wanted, sizes) {
  let end = 0;
  const packed = sizes.map((size) => (end += size) - size / 2);
  /** @type {{total: number, n: number}[]} */
  const pools = [];
  wanted.forEach((position, i) => {
    const pool = { total: position - packed[i], n: 1 };
    for (let last; (last = pools.at(-1)) && last.total / last.n > pool.total / pool.n; pools.pop()) {
      pool.total += last.total;
      pool.n += last.n;
    }
    pools.push(pool);
  });
  return pools.flatMap((pool) => Array(pool.n).fill(pool.total / pool.n)).map((shift, i) => shift + packed[i]);
}

/**
 * Returns the richest drawing that is legible in the room, or else the largest.
 * @param {Box[]} boxes with the start state first
 * @param {Link[]} links
 * @param {{w: number, h: number}} room
 * @returns {Layout}
 */
function layOut(boxes, links, room) {
  /** @type {(layout: Layout) => number} */
  const scale = (layout) => Math.min(room.w / layout.w, room.h / layout.h);
  /** @type {(layouts: Layout[]) => Layout} */
  const largest = (layouts) => layouts.reduce((best, layout) => (Math.min(scale(layout), 1) > Math.min(scale(best), 1) ? layout : best));
  const tree = shortestWays(boxes, links);
  const ways = [...tree.entry.values()];
  const candidates = [];
  for (const routed of [links, links.filter((link) => link.seed || tree.entry.get(link.to) === link), ways]) {
    if (boxes.length > MOST_LAYERED_STATES || routed.length > MOST_LAYERED_LINKS) continue;
    const layout = largest([false, true].map((downward) => layered(boxes, routed, tree, downward)));
    if (scale(layout) >= LEGIBLE) return layout;
    candidates.push(layout);
  }
  return largest([...candidates, packed(boxes, tree, room)]);
}

/**
 * Returns a bow between two states, for a transition that has no route. That of the way back bends the other way.
 * @param {Rect} from
 * @param {Rect} to
 */
function bow(from, to) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const bend = 0.1 + 22 / Math.hypot(dx, dy);
  const control = { x: from.x + dx / 2 + dy * bend, y: from.y + dy / 2 - dx * bend };
  /** @type {(rect: Rect) => string} */
  const rim = (rect) => {
    const [x, y] = [control.x - rect.x, control.y - rect.y];
    const share = Math.min(rect.w / 2 / Math.abs(x), rect.h / 2 / Math.abs(y));
    return `${rect.x + x * share} ${rect.y + y * share}`;
  };
  return `M${rim(from)}Q${control.x} ${control.y} ${rim(to)}`;
}

/**
 * Returns a self-loop, which is a small ring on the state's corner.
 * @param {Rect} rect
 */
const ring = (rect) => `M${rect.x + rect.w / 2 - 9} ${rect.y - rect.h / 2}a7.5 7.5 0 1 1 9 8`;
