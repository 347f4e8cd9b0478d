// How one node of a tree, and the branch that leads to it, are drawn and put into words.

import { narrowed } from "./conditions.js";
import { answer, figure, svg } from "./core.js";
import { BOX, COLUMN, lineage } from "./tree_layout.js";

const PAD = 8;
const BAR = 120;
const LETTERS_ON_LINE = 24;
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
export const conclusion = (outcome) => outcome.formula?.text ?? answer(outcome.prediction);

function cut(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** The text on one or two lines, or null if it needs more. */
function wrapped(text) {
  if (text.length <= LETTERS_ON_LINE) return [text];
  const end = text.lastIndexOf(" ", LETTERS_ON_LINE);
  return end > 0 && text.length - end - 1 <= LETTERS_ON_LINE ? [text.slice(0, end), text.slice(end + 1)] : null;
}

/** What is tested, and the test's lines. A test that does not fit is summed up, since half of one would mislead. */
function lines(condition) {
  if (!condition) return ["", "All rows"];
  const { feature, weights, text, op, value } = condition;
  const subject = weights ? Object.keys(weights).join(", ") : feature;
  const plain = text.startsWith(`${feature} `) ? text.slice(feature.length + 1) : text.replace(` ${feature} <=`, " … <=");
  const test = (weights ? `sum ${op} ${value}` : plain).replace(/ \(or missing\)$/, " or ?").replace("<=", "≤");
  const gaps = test.endsWith(" or ?") ? " or ?" : "";
  const count = ["in", "not in"].includes(op) && (value?.length ?? text.match(/\(([\d,]+) categories\)/)?.[1]);
  const summary = count ? `${op === "in" ? "one" : "none"} of ${count} categories${gaps}` : "choose it to see its test";
  return [subject, ...(wrapped(test) ?? wrapped(summary) ?? [summary])];
}

export class Shapes {
  constructor(nodes, { classKeys, event, decayed = [] }) {
    this.nodes = nodes;
    this.classKeys = classKeys;
    this.event = event;
    this.leaves = nodes.map((node) => (node.children.length ? 0 : 1));
    for (const node of nodes.toReversed()) if (node.id) this.leaves[node.parent] += this.leaves[node.id];
    // A node above a decayed rule is marked too while it is folded, or the rule could not be found.
    this.decayed = new Set(nodes.filter((node) => decayed.includes(node.rule)).flatMap((node) => [...lineage(nodes, node.id)]));
    const values = nodes.map((node) => node.prediction).filter((value) => typeof value === "number");
    this.low = values.reduce((a, b) => Math.min(a, b), Infinity);
    this.high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  }

  /** For two classes, as in "4.2% bad". Where the event is rare, only this tells one leaf from another. */
  risk(node) {
    return this.event !== null && node.probabilities ? `${percent(node.probabilities[this.event])} ${this.event}` : "";
  }

  /** The conditions from the root down to the node. */
  path(node) {
    return [...lineage(this.nodes, node.id)].toReversed().slice(1).map((each) => this.condition(each));
  }

  condition(node) {
    const [own, ...above] = [...lineage(this.nodes, node.id)].map(({ condition }) => condition).filter(Boolean);
    return own && narrowed(own, above);
  }

  describe(node) {
    const counted = node.counts ? this.classKeys.filter((key) => node.counts[key]) : [];
    return [
      this.condition(node)?.text ?? "All rows",
      `${node.rule ? `${node.rule} answers` : "as a leaf it would answer"} ${conclusion(node)}`,
      ...(this.risk(node) ? [`probability ${this.risk(node)}`] : []),
      `${rowCount(node.support)} rows`,
      ...counted.map((key) => `${key}: ${rowCount(node.counts[key])}`),
      ...(this.decayed.has(node) ? [node.rule ? "no longer holds as it did" : "a rule beneath no longer holds as it did"] : []),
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
      ...(isFar ? this.bar(node, PAD, BOX.width - 2 * PAD, BOX.height - 2 * PAD) : this.bar(node, 52, BAR, 7)),
    );
    if (node.children.length) group.setAttribute("aria-expanded", isOpen);
    if (this.decayed.has(node) && !(isOpen && node.children.length)) {
      group.classList.add("decayed");
      if (!isFar) group.append(svg("text", { class: "decay", x: BOX.width - PAD, y: 15 }, "drifts"));
    }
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
    const [subject, ...test] = lines(this.condition(node));
    const parts = [
      text("quiet", PAD, 15, cut(subject, 28)),
      ...test.map((line, place) => text("strong", PAD, 31 + 14 * place, line)),
      text("quiet count", BOX.width - PAD, 59, rowCount(node.support)),
    ];
    const outside = BOX.width + 13;
    const risk = this.risk(node);
    const label = (lead, note) => [text("strong", outside, 31, cut(lead, 15)), text("quiet", outside, 46, cut(note, 22))];
    if (node.children.length) {
      const place = { class: "fold", transform: `translate(${BOX.width} ${BOX.height / 2})` };
      parts.push(svg("g", place, svg("circle", { r: 8 }), svg("path", { d: isOpen ? "M-4 0h8" : "M-4 0h8M0-4v8" })));
      const leaves = `${rowCount(this.leaves[node.id])} leaves`;
      if (!isOpen) parts.push(...(risk ? label(risk, leaves) : [text("quiet", outside, 37, leaves)]));
      return parts;
    }
    let note = node.confidence === null ? "" : ` · ${percent(node.confidence)}`;
    if (risk) note = ` → ${brief(node)}`;
    if (share < 1) note = ` · ${percent(share)} of row`;
    return [...parts, ...label(risk || brief(node), node.rule + note)];
  }
}
