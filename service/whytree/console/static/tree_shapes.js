// How one node of a tree, and the branch that leads to it, are drawn and put into words.

import { figure, svg } from "./core.js";
import { BOX, COLUMN } from "./tree_layout.js";

const PAD = 8;
const BAR = 88;
const WIDEST_BRANCH = 20;

/** With more decimals near 0% and 100%, so that a rare event does not read as none. */
export function percent(share) {
  const gap = Math.abs(Math.min(share, 1 - share));
  return `${+(share * 100).toFixed(Math.min(Math.max(Math.ceil(-Math.log10(100 * gap)) + 1, 1), 4))}%`;
}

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
  constructor(nodes, { classKeys, event }) {
    this.nodes = nodes;
    this.classKeys = classKeys;
    this.event = event;
    this.leaves = nodes.map((node) => (node.children.length ? 0 : 1));
    for (const node of nodes.toReversed()) if (node.id) this.leaves[node.parent] += this.leaves[node.id];
    const values = nodes.map((node) => node.prediction).filter((value) => typeof value === "number");
    this.low = values.reduce((a, b) => Math.min(a, b), Infinity);
    this.high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  }

  /** For two classes, as in "4.2% bad". Where the event is rare, only this tells one leaf from another. */
  risk(node) {
    return this.event !== null && node.probabilities ? `${percent(node.probabilities[this.event])} ${this.event}` : "";
  }

  describe(node) {
    const counted = node.counts ? this.classKeys.filter((key) => node.counts[key]) : [];
    return [
      node.condition?.text ?? "All rows",
      `${node.rule ? `${node.rule} answers` : "as a leaf it would answer"} ${conclusion(node)}`,
      ...(this.risk(node) ? [`probability ${this.risk(node)}`] : []),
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
    const risk = this.risk(node);
    const label = (lead, note) => [text("strong", outside, 24, cut(lead, 15)), text("quiet", outside, 39, cut(note, 22))];
    if (node.children.length) {
      const place = { class: "fold", transform: `translate(${BOX.width} ${BOX.height / 2})` };
      parts.push(svg("g", place, svg("circle", { r: 8 }), svg("path", { d: isOpen ? "M-4 0h8" : "M-4 0h8M0-4v8" })));
      const leaves = `${rowCount(this.leaves[node.id])} leaves`;
      if (!isOpen) parts.push(...(risk ? label(risk, leaves) : [text("quiet", outside, 30, leaves)]));
      return parts;
    }
    let note = node.confidence === null ? "" : ` · ${percent(node.confidence)}`;
    if (risk) note = ` → ${brief(node)}`;
    if (share < 1) note = ` · ${percent(share)} of row`;
    return [...parts, ...label(risk || brief(node), node.rule + note)];
  }
}
