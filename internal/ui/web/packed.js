// A drawing for many states. Those at one distance from the start form a block of columns, as high as suits the
// room. Only the shortest way to each state has a route, which runs between the rows of the blocks that it enters.
// It drops into a state from above, since an arrow from the left would seem to come from the neighbour.

const COLUMN_GAP = 16;
const ROW_GAP = 18;
const BLOCK_GAP = 64;

/**
 * @param {Box[]} boxes
 * @param {Tree} tree
 * @param {{w: number, h: number}} room
 * @returns {Layout}
 */
function packed(boxes, tree, room) {
  /** @type {Box[][]} */
  const layers = [];
  for (const box of boxes) (layers[known(tree.depth, box.id)] ??= []).push(box);
  const pitch = Math.max(...boxes.map((box) => box.h)) + ROW_GAP;
  const widths = layers.map((layer) => Math.max(...layer.map((box) => box.w)));
  /** @type {(depth: number, rows: number) => number} */
  const blockWidth = (depth, rows) => Math.ceil(layers[depth].length / rows) * (widths[depth] + COLUMN_GAP) - COLUMN_GAP;
  /** @type {(rows: number) => number} */
  const width = (rows) => sum(layers.map((_, depth) => blockWidth(depth, rows) + BLOCK_GAP)) - BLOCK_GAP;
  /** @type {(rows: number) => number} */
  const scale = (rows) => Math.min(room.w / width(rows), room.h / (rows * pitch));
  let rows = 1;
  for (let more = 2; more <= Math.max(...layers.map((layer) => layer.length)); more++) if (scale(more) >= scale(rows)) rows = more;
  const height = rows * pitch;

  /** @type {Map<number, Rect & {left: number, right: number, first: boolean, last: boolean}>} */
  const rects = new Map();
  let left = 0;
  layers.forEach((layer, depth) => {
    /** @type {(box: Box) => number} */
    const source = (box) => rects.get(tree.entry.get(box.id)?.from ?? -1)?.y ?? height / 2;
    layer.sort((a, b) => source(a) - source(b) || (tree.entry.get(a.id)?.from ?? 0) - (tree.entry.get(b.id)?.from ?? 0) || a.id - b.id);
    const columns = Math.ceil(layer.length / rows);
    const lines = Array.from({ length: Math.ceil(layer.length / columns) }, (_, i) => layer.slice(i * columns, (i + 1) * columns));
    const right = left + blockWidth(depth, rows);
    spread(lines.map((line) => sum(line.map(source)) / line.length), lines.map(() => pitch)).forEach((wanted, i) => {
      const y = Math.min(Math.max(wanted, (i + 0.5) * pitch), height - (lines.length - i - 0.5) * pitch);
      lines[i].forEach((box, column) => {
        const x = left + column * (widths[depth] + COLUMN_GAP) + box.w / 2;
        rects.set(box.id, { ...box, x, y, left, right, first: column === 0, last: column === lines[i].length - 1 });
      });
    });
    left = right + BLOCK_GAP;
  });

  /** @type {(x1: number, y1: number, x2: number, y2: number) => string} */
  const swerve = (x1, y1, x2, y2) => `L${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;
  /** @type {(link: Link) => Route} */
  const route = (link) => {
    const [from, to] = [known(rects, link.from), known(rects, link.to)];
    const [out, into] = [from.x + from.w / 2, to.x - to.w / 2];
    const leaving = from.last ? from.y : from.y + pitch / 2 - 4;
    const arriving = to.first ? to.y : to.y - pitch / 2 - 3;
    const head = 7;
    let path = `M${out} ${from.y}`;
    if (!from.last) path += swerve(out, from.y, out + COLUMN_GAP, leaving);
    path += swerve(Math.max(from.right, from.last ? out : out + COLUMN_GAP), leaving, to.left - head, arriving);
    const door = into + 12;
    return { path: path + (to.first ? `L${into} ${to.y}` : `L${door - 8} ${arriving}Q${door} ${arriving} ${door} ${to.y - to.h / 2}`) };
  };
  return { rects, routes: new Map([...tree.entry.values()].map((link) => [link.key, route(link)])), w: width(rows), h: height };
}
