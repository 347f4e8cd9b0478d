// How one node of a tree, and the branch that leads to it, are drawn and put into words.

import { figure, svg } from "./core.js";
import { BOX, COLUMN } from "./tree_layout.js";

const PAD = 8;
const BAR = 88;
const WIDEST_BRANCH = 20;

export const percent = (share) => `${+(share * 100).toFixed(1)}%`;
export const classColour = (place) => `class-${place % 8}`;
export const rowCount = (support) => (+support.toFixed(support < 100 ? 1 : 0)).toLocaleString("en");
export const brief = (outcome) =>
  outcome.probabilities ? String(outcome.prediction) : figure(outcome.prediction ?? (outcome.rule?.formula ?? outcome.formula).text);
export const conclusion = (outcome) => outcome.formula?.text ?? String(outcome.prediction);

function cut(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** A condition's text on two lines: what is tested, and the test. */
function twoLines(condition) {
  if (!condition) return ["", "All rows"];
  const { feature, weights, text } = condition;
  if (weights) return [Object.keys(weights).join(", "), `sum ${condition.op} ${condition.value}`];
  if (text.startsWith(`${feature} `)) return [feature, text.slice(feature.length + 1)];
  return [feature, text.replace(` ${feature} <=`, " … <=")];
}

export class Shapes {
  constructor(nodes, classKeys) {
    this.nodes = nodes;
    this.classKeys = classKeys;
    this.leaves = nodes.map((node) => (node.children.length ? 0 : 1));
    for (const node of nodes.toReversed()) if (node.id) this.leaves[node.parent] += this.leaves[node.id];
    const values = nodes.map((node) => node.prediction).filter((value) => typeof value === "number");
    this.low = values.reduce((a, b) => Math.min(a, b), Infinity);
    this.high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  }

  describe(node) {
    const counted = node.counts ? this.classKeys.filter((key) => node.counts[key]) : [];
    return [
      node.condition?.text ?? "All rows",
      `${node.rule ? `${node.rule} answers` : "as a leaf it would answer"} ${conclusion(node)}`,
      `${rowCount(node.support)} rows`,
      ...counted.map((key) => `${key}: ${rowCount(node.counts[key])}`),
      ...(node.rmse == null ? [] : [`RMSE ${figure(node.rmse)}`]),
    ].join(" · ");
  }

  branch(node, y) {
    const [from, to] = [(node.depth - 1) * COLUMN + BOX.width, node.depth * COLUMN];
    const middle = (from + to) / 2;
    return svg("path", {
      class: "branch",
      d: `M${from} ${y[node.parent]}C${middle} ${y[node.parent]} ${middle} ${y[node.id]} ${to} ${y[node.id]}`,
      "stroke-width": Math.max(1.25, (WIDEST_BRANCH * node.support) / this.nodes[0].support),
    });
  }

  /** `share` is how much of a tried row came here. From afar, words are left out. */
  box(node, y, { isOpen, share, isFar }) {
    const group = svg(
      "g",
      {
        id: `node-${node.id}`,
        class: "node",
        role: "treeitem",
        "aria-level": node.depth + 1,
        "data-node": node.id,
        transform: `translate(${node.depth * COLUMN} ${y[node.id] - BOX.height / 2})`,
      },
      svg("title", {}, this.describe(node) + (share ? " · on the row's path" : "")),
      svg("rect", { class: "box", rx: 6, ...BOX }),
      ...(isFar ? this.bar(node, PAD, BOX.width - 2 * PAD, BOX.height - 2 * PAD) : this.bar(node, 38, BAR, 7)),
    );
    if (node.children.length) group.setAttribute("aria-expanded", isOpen);
    if (!isFar) group.append(...this.words(node, isOpen, share));
    return group;
  }

  bar(node, y, width, height) {
    const piece = (name, start, share) =>
      svg("rect", { class: name, x: PAD + start * width, y, width: share * width, height });
    const pieces = [piece("track", 0, 1)];
    if (node.counts) {
      let start = 0;
      for (const [place, key] of this.classKeys.entries()) {
        if (!node.counts[key]) continue;
        pieces.push(piece(`share ${classColour(place)}`, start, node.counts[key] / node.support));
        start += node.counts[key] / node.support;
      }
    } else if (node.prediction !== null && this.high > this.low) {
      pieces.push(piece("share class-0", 0, (node.prediction - this.low) / (this.high - this.low)));
    }
    return pieces;
  }

  words(node, isOpen, share) {
    const text = (name, x, y, words) => svg("text", { class: name, x, y }, words);
    const [subject, test] = twoLines(node.condition);
    const parts = [
      text("quiet", PAD, 15, cut(subject, 22)),
      text("strong", PAD, 31, cut(test.replace(/ \(or missing\)$/, " or ?").replace("<=", "≤"), 17)),
      text("quiet count", BOX.width - PAD, 45, rowCount(node.support)),
    ];
    const outside = BOX.width + 13;
    if (node.children.length) {
      const place = { class: "fold", transform: `translate(${BOX.width} ${BOX.height / 2})` };
      parts.push(svg("g", place, svg("circle", { r: 8 }), svg("path", { d: isOpen ? "M-4 0h8" : "M-4 0h8M0-4v8" })));
      if (!isOpen) parts.push(text("quiet", outside, 30, `${rowCount(this.leaves[node.id])} leaves`));
      return parts;
    }
    let note = node.confidence === null ? "" : ` · ${percent(node.confidence)}`;
    if (share < 1) note = ` · ${percent(share)} of row`;
    parts.push(text("strong", outside, 24, cut(brief(node), 15)), text("quiet", outside, 39, node.rule + note));
    return parts;
  }
}
