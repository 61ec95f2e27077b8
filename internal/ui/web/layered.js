// A layered drawing, after Sugiyama. States take the even ranks. A transition has a cell in every rank that
// it crosses, and the first of those holds its label, so that nothing overlaps.

/**
 * A cell's length is along the ranks' direction, and its breadth and position across it.
 * @typedef {{rank: number, length: number, breadth: number, position: number, sides: [Cell[], Cell[]]}} Cell
 */

const BEFORE = 0;
const AFTER = 1;

/**
 * Puts each state after the one that leads to it, and apart from its other neighbours.
 * @param {Link[]} links
 * @param {Tree} tree
 */
function rankStates(links, tree) {
  /** @type {Map<number, number>} */
  const ranks = new Map();
  for (const id of tree.order) {
    const taken = new Set(links.map((link) => ranks.get(link.from === id ? link.to : link.to === id ? link.from : -1)));
    const entry = tree.entry.get(id);
    let rank = entry ? known(ranks, entry.from) + 2 : 2 * known(tree.depth, id);
    while (taken.has(rank)) rank += 2;
    ranks.set(id, rank);
  }
  return ranks;
}

/** @type {(cells: Cell[], otherwise: number) => number} */
const meanPosition = (cells, otherwise) => (cells.length > 0 ? sum(cells.map((cell) => cell.position)) / cells.length : otherwise);

/** @param {Cell[][]} ranks */
function crossings(ranks) {
  let found = 0;
  for (const rank of ranks) {
    /** @type {number[]} */
    const ends = [];
    for (const cell of rank) {
      const own = cell.sides[AFTER].map((next) => next.position);
      for (const end of own) found += ends.filter((earlier) => earlier > end).length;
      ends.push(...own);
    }
  }
  return found;
}

/**
 * Sorts each rank by its neighbours' positions, back and forth, and returns the order with the fewest crossings.
 * @param {Cell[][]} ranks
 */
function untangle(ranks) {
  /** @type {(rank: Cell[]) => void} */
  const number = (rank) => rank.forEach((cell, i) => (cell.position = (i + 0.5) / rank.length));
  ranks.forEach(number);
  let [best, fewest] = [ranks, Infinity];
  for (let pass = 0; pass < 24 && fewest > 0; pass++) {
    const side = pass % 2 === 0 ? BEFORE : AFTER;
    for (const rank of side === BEFORE ? ranks : [...ranks].reverse()) {
      for (const cell of rank) cell.position = meanPosition(cell.sides[side], cell.position);
      // Ties are turned over now and then, which gets out of dead ends.
      if (pass % 4 === 3) rank.reverse();
      number(rank.sort((a, b) => a.position - b.position));
    }
    const found = crossings(ranks);
    if (found < fewest) [best, fewest] = [ranks.map((rank) => [...rank]), found];
  }
  return best;
}

/**
 * Moves cells towards their neighbours, and returns the breadth of the whole.
 * @param {Cell[][]} ranks
 */
function straighten(ranks) {
  const cells = ranks.flat();
  for (const cell of cells) cell.position = 0;
  for (let pass = 0; pass < 40; pass++) {
    for (const rank of pass % 2 === 0 ? ranks : [...ranks].reverse()) {
      const wanted = rank.map((cell) => meanPosition(cell.sides.flat(), cell.position));
      spread(wanted, rank.map((cell) => cell.breadth)).forEach((position, i) => (rank[i].position = position));
    }
  }
  const least = Math.min(...cells.map((cell) => cell.position - cell.breadth / 2));
  for (const cell of cells) cell.position -= least;
  return Math.max(...cells.map((cell) => cell.position + cell.breadth / 2));
}

/**
 * Returns where each rank begins and ends. Gaps grow with the sideways distance that lines cover in them.
 * @param {Cell[][]} ranks
 * @param {number} leastGap
 */
function bands(ranks, leastGap) {
  let end = 0;
  return ranks.map((rank, i) => {
    const sideways = Math.max(0, ...rank.flatMap((cell) => cell.sides[BEFORE].map((other) => Math.abs(other.position - cell.position))));
    const begin = i === 0 ? 0 : end + leastGap + Math.min(sideways / 8, 36);
    end = begin + Math.max(0, ...rank.map((cell) => cell.length));
    return { begin, end, middle: (begin + end) / 2 };
  });
}

/**
 * @param {Box[]} boxes
 * @param {Link[]} links those to route, with the tree's among them
 * @param {Tree} tree
 * @param {boolean} downward
 * @returns {Layout}
 */
function layered(boxes, links, tree, downward) {
  const [statePadding, labelPadding] = [26, 8];
  /** @type {Cell[][]} */
  const unordered = [];
  /** @type {(rank: number, size: {w: number, h: number}, padding: number) => Cell} */
  const add = (rank, { w, h }, padding) => {
    /** @type {Cell} */
    const cell = { rank, length: downward ? h : w, breadth: (downward ? w : h) + padding, position: 0, sides: [[], []] };
    while (unordered.length <= rank) unordered.push([]);
    unordered[rank].push(cell);
    return cell;
  };
  const rankOf = rankStates(links, tree);
  const cells = new Map(boxes.map((box) => [box.id, add(known(rankOf, box.id), box, statePadding)]));
  const chains = links.map((link) => {
    const [from, to] = [known(cells, link.from), known(cells, link.to)];
    const step = Math.sign(to.rank - from.rank);
    const chain = [from, add(from.rank + step, link, labelPadding)];
    for (let rank = from.rank + 2 * step; rank !== to.rank; rank += step) chain.push(add(rank, { w: 0, h: 0 }, 12));
    chain.push(to);
    const rising = step > 0 ? chain : [...chain].reverse();
    rising.slice(1).forEach((cell, i) => {
      cell.sides[BEFORE].push(rising[i]);
      rising[i].sides[AFTER].push(cell);
    });
    return chain;
  });
  const ranks = untangle(unordered);
  const breadth = straighten(ranks);
  const band = bands(ranks, downward ? 17 : 20);

  /** @type {(along: number, across: number) => Point} */
  const point = (along, across) => (downward ? { x: across, y: along } : { x: along, y: across });
  /** @type {(along: number, across: number) => string} */
  const at = (along, across) => (downward ? `${across} ${along}` : `${along} ${across}`);
  /**
   * Lines meet a state side by side, in the order of where they come from.
   * @type {(cell: Cell, other: Cell) => number}
   */
  const port = (cell, other) => {
    const side = [...cell.sides[other.rank > cell.rank ? AFTER : BEFORE]].sort((a, b) => a.position - b.position);
    return cell.position + (side.indexOf(other) - (side.length - 1) / 2) * Math.min(16, (cell.breadth - statePadding - 10) / side.length);
  };
  /** @type {(chain: Cell[]) => Route} */
  const route = (chain) => {
    const [from, to] = [chain[0], chain[chain.length - 1]];
    const step = Math.sign(to.rank - from.rank);
    let path = `M${at(band[from.rank].middle + (step * from.length) / 2, port(from, chain[1]))}`;
    let across = 0;
    chain.slice(1).forEach((cell, i) => {
      const [last, leaving] = [chain[i], port(chain[i], cell)];
      const [out, into] = step > 0 ? [band[last.rank].end, band[cell.rank].begin] : [band[last.rank].begin, band[cell.rank].end];
      // The arrow's head needs a straight stretch.
      const settled = cell === to ? into - step * 6 : into;
      across = port(cell, last);
      path += `L${at(out, leaving)}C${at((out + settled) / 2, leaving)} ${at((out + settled) / 2, across)} ${at(settled, across)}`;
    });
    return { path: `${path}L${at(band[to.rank].middle - (step * to.length) / 2, across)}`, label: point(band[chain[1].rank].middle, chain[1].position) };
  };
  const size = point(band[band.length - 1].end, breadth);
  return {
    rects: new Map(boxes.map((box) => [box.id, { ...box, ...point(band[known(cells, box.id).rank].middle, known(cells, box.id).position) }])),
    routes: new Map(links.map((link, i) => [link.key, route(chains[i])])),
    w: size.x,
    h: size.y,
  };
}
