// The page that edits a tree: a node is chosen, and each edit joins a list that is sent at once.

import { api, el, figure } from "./core.js";
import { notice, onSubmit, runAndOpen } from "./forms.js";
import { brief, percent, rowCount } from "./tree_shapes.js";
import { TreeView } from "./tree_view.js";

const MOST_BRANCHES = 6;
const WAIT_MS = 200; // the arrow keys pass many nodes, and each search reads the training rows

const find = (selector) => document.querySelector(selector);
const about = JSON.parse(find("#editor").dataset.about);
const tree = new TreeView(find("#tree-card"), about, showNode);
const [move, split, grow, save] = ["#move", "#split", "#grow", "#save"].map(find);
const edits = [];

let chosen = null;

const placeOf = (node) => (node.id ? `node ${node.id} (${node.condition.text})` : "the root");

/** A field that is not shown is not asked for. */
function showField(control, isShown) {
  control.closest(".field").hidden = control.disabled = !isShown;
}

function showEdits() {
  const items = edits.map(({ text }, place) => {
    const onclick = () => (edits.splice(place, 1), showEdits());
    return el("li", {}, `${text} `, el("button", { type: "button", "aria-label": `Remove edit ${place + 1}`, onclick }, "Remove"));
  });
  save.querySelector("ol").replaceChildren(...items);
  save.querySelector(".primary").disabled = !edits.length;
}

function add(edit, words) {
  edits.push({ edit: { ...edit, node: chosen.id }, text: `At ${placeOf(chosen)}: ${words}.` });
  showEdits();
  save.scrollIntoView({ block: "nearest" });
}

function splitRow({ feature, gain, branches }) {
  const outcome = (branch) => (about.event !== null && branch.support ? `${percent(branch.counts[about.event] / branch.support)} ${about.event}` : brief(branch));
  const lines = branches.slice(0, MOST_BRANCHES).map((branch) =>
    el("div", {}, `${branch.condition.text} `, el("span", { class: "muted" }, `${rowCount(branch.support)} rows, ${outcome(branch)}`)),
  );
  const onclick = () => add({ op: "split", feature }, `split on ${branches.length > 2 ? feature : branches[0].condition.text}`);
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, feature),
    el("td", { class: "num", "data-label": "Gain" }, figure(gain)),
    el("td", {}, lines, branches.length > MOST_BRANCHES && `and ${branches.length - MOST_BRANCHES} more`),
    el("td", {}, el("button", { type: "button", "aria-label": `Use the split on ${feature}`, onclick }, "Use")),
  );
}

async function showSplits(node) {
  const [status, body] = [find("#splits [role=status]"), find("#splits tbody")];
  status.replaceChildren("Searching…");
  body.replaceChildren();
  await new Promise((resume) => setTimeout(resume, WAIT_MS));
  if (node !== chosen) return;
  const found = await api("GET", `${about.address}/nodes/${node.id}/splits`).catch((problem) => problem);
  if (node !== chosen) return;
  status.replaceChildren(found.items ? (found.items.length ? "" : "No test parts these rows.") : notice(found.message, "error"));
  body.replaceChildren(...(found.items ?? []).map(splitRow));
}

function showNode(node) {
  chosen = node;
  const first = node.children.length === 2 && tree.nodes[node.children[0]].condition;
  const ends = ["<=", "between"].includes(first.op) ? [first.value].flat() : [];
  find("#node h2").textContent = node.id ? `Node ${node.id}: ${node.condition.text}` : "The root";
  find("#collapse").hidden = !node.children.length;
  move.hidden = !ends.length;
  move.querySelector("span").textContent = ends.length === 2 ? "Above" : `Threshold on ${node.feature ?? "the sum"}`;
  [move.elements.threshold.value, move.elements.high.value] = [ends[0] ?? "", ends[1] ?? ""];
  showField(move.elements.high, ends.length === 2);
  showSplits(node);
}

function showTestFields() {
  const { feature, low, high, categories } = split.elements;
  const { kind } = feature.selectedOptions[0].dataset;
  showField(low, kind === "ordered");
  showField(high, kind !== "categories");
  showField(categories, kind === "categories");
}

onSubmit(move, () => {
  const { threshold, high } = move.elements;
  if (high.disabled) add({ op: "move", threshold: threshold.value }, `move the threshold to ${threshold.value}`);
  else add({ op: "move", between: [threshold.value, high.value] }, `move the range to above ${threshold.value}, up to ${high.value}`);
});

onSubmit(split, () => {
  const [{ low, high, categories }, feature] = [split.elements, JSON.parse(split.elements.feature.value)];
  const listed = categories.value.split("\n").map((each) => each.trim()).filter(Boolean);
  if (!categories.disabled) add({ op: "split", feature, categories: listed }, `split on ${feature} in {${listed.join(", ")}}`);
  else if (low.disabled || !low.value.trim()) add({ op: "split", feature, threshold: high.value }, `split on ${feature} <= ${high.value}`);
  else add({ op: "split", feature, between: [low.value, high.value] }, `split on ${low.value} < ${feature} <= ${high.value}`);
});

onSubmit(grow, () => {
  const most = grow.elements.max_leaves.valueAsNumber || null;
  add({ op: "grow", max_leaves: most }, most ? `grow to ${most} leaves` : "grow");
});

onSubmit(save, () => {
  const request = { model: about.model, version: about.version, edits: edits.map(({ edit }) => edit) };
  return runAndOpen("/edit", { ...request, description: save.elements.description.value.trim() || null }, save);
});

find("#collapse").addEventListener("click", () => add({ op: "collapse" }, "make it a leaf"));
split.elements.feature.addEventListener("change", showTestFields);
showTestFields();

try {
  const { nodes } = await api("GET", `${about.address}/tree`);
  tree.show(nodes);
  find("#class-legend").hidden = !about.classes;
  showNode(nodes[0]);
} catch (problem) {
  find("#tree-card").prepend(notice(problem.message, "error"));
}
