// Where the nodes of a tree go. It grows from left to right, and each end has a line of its own.

export const BOX = { width: 184, height: 66 };
export const COLUMN = 214;
export const LINE = 74;
export const END_LABEL = 118;

/** The nodes to open so that about `mostEnds` ends show, those with most rows first. */
export function opening(nodes, mostEnds) {
  const open = new Set([0]);
  const ends = nodes[0].children.map((id) => nodes[id]);
  for (;;) {
    const fitting = ends.filter((end) => end.children.length && ends.length + end.children.length - 1 <= mostEnds);
    if (!fitting.length) return open;
    const heaviest = fitting.reduce((best, end) => (end.support > best.support ? end : best));
    open.add(heaviest.id);
    ends.splice(ends.indexOf(heaviest), 1, ...heaviest.children.map((id) => nodes[id]));
  }
}

/** The nodes that no fold hides, in reading order, and by id the height of each one's middle. */
export function layOut(nodes, open) {
  const order = [];
  const y = new Float64Array(nodes.length);
  const branches = (node) => (open.has(node.id) ? node.children : []);
  let ends = 0;
  let depth = 0;
  for (const waiting = [0]; waiting.length; ) {
    const node = nodes[waiting.pop()];
    order.push(node);
    depth = Math.max(depth, node.depth);
    if (!branches(node).length) y[node.id] = (ends++ + 0.5) * LINE;
    for (const child of branches(node).toReversed()) waiting.push(child);
  }
  for (const node of order.toReversed()) {
    if (branches(node).length) y[node.id] = (y[node.children[0]] + y[node.children.at(-1)]) / 2;
  }
  return { order, y, width: depth * COLUMN + BOX.width + END_LABEL, height: ends * LINE };
}

/** The node, then its ancestors up to the root. */
export function* lineage(nodes, id) {
  for (let at = id; at !== null; at = nodes[at].parent) yield nodes[at];
}
