// The page that drafts a policy. The service counts each draft; only while an edge is held does the page.

import { BandChart, bandColour } from "./band_chart.js";
import { api, el, figure } from "./core.js";
import { notice, onSubmit, runAndOpen } from "./forms.js";
import { RuleForm } from "./rule_form.js";
import { percent, rowCount } from "./tree_shapes.js";

const find = (selector) => document.querySelector(selector);
const about = JSON.parse(find("#page").dataset.about);
const draft = { rules: [], bands: [], on: null, ...about.policy, columns: {} };
const ruleForm = new RuleForm(find("#add-rule"), about.columns);
const chart = about.measure && new BandChart(find("#distribution"), moveEdge, recount);

let counted = {};
let counting = null;

const edges = () => draft.bands.slice(0, -1).map(({ below }) => below);
const request = (changes) => ({ model: about.model, version: about.version, ...draft, ...changes });
const preview = (changes) => api("POST", "/policy/preview", { ...request(changes), dataset: find("[name=dataset]").value || undefined });
const outcome = (value) => (value == null || about.measure === "prediction" ? figure(value) : percent(value));
const button = (text, label, onclick) => el("button", { type: "button", "aria-label": label, onclick }, text);

/** The rows of a band, from the distribution. */
function volumeOf(place) {
  const [low, high] = [draft.bands[place - 1]?.below ?? -Infinity, draft.bands[place].below ?? Infinity];
  const sum = (key) => (counted.distribution ?? []).reduce((total, step) => total + (step.from >= low && step.from < high ? step[key] : 0), 0);
  return { rows: sum("rows"), rate: sum("labelled") ? sum("events") / sum("labelled") : null };
}

function figuresOf({ rows, rate, mean }) {
  const all = counted.actions?.reduce((total, each) => total + each.rows, 0);
  return all ? [rowCount(rows), percent(rows / all), outcome(mean ?? rate)] : ["–", "–", "–"];
}

function showBandFigures(volumes) {
  [...find("#bands tbody").rows].forEach((row, place) => {
    figuresOf(volumes[place]).forEach((text, column) => (row.cells[2 + column].textContent = text));
  });
}

function showBands() {
  if (!chart) return;
  const headings = [...find("#bands thead tr").cells].map((cell) => cell.textContent);
  const rows = draft.bands.map((band, place) => {
    const input = (label, key, read, more) => {
      const onchange = ({ target }) => ((band[key] = read(target)), recount());
      return el("input", { "aria-label": `${label} of band ${place + 1}`, value: band[key], onchange, ...more });
    };
    const remove = () => {
      draft.bands.splice(place, 1);
      delete draft.bands.at(-1)?.below;
      showBands();
      recount();
    };
    return el(
      "tr",
      { class: bandColour(place) },
      el("th", { scope: "row" }, input("Action", "action", ({ value }) => value, { list: "actions" })),
      el("td", { "data-label": "Below" }, "below" in band ? input("Edge", "below", ({ valueAsNumber }) => valueAsNumber, { type: "number", step: "any" }) : "no limit"),
      headings.slice(2, 5).map((heading) => el("td", { class: "num", "data-label": heading })),
      el("td", {}, draft.bands.length > 1 && button("Remove", `Remove band ${place + 1}`, remove)),
    );
  });
  find("#bands tbody").replaceChildren(...rows);
}

function moveEdge(place, value) {
  counting = null;
  draft.bands[place].below = find("#bands tbody").rows[place].querySelector("[type=number]").value = value;
  chart.draw(edges());
  showBandFigures(draft.bands.map((_, band) => volumeOf(band)));
}

/** Parts the last band where this share of its rows lies below. */
function addBand(action, share) {
  const start = edges().at(-1) ?? -Infinity;
  const steps = (counted.distribution ?? []).filter(({ from }) => from >= start);
  let passed = share * steps.reduce((total, { rows }) => total + rows, 0);
  const after = Math.max(steps.findIndex(({ rows }) => (passed -= rows) < 0), 1);
  const [low, high] = [steps[after - 1]?.from ?? Math.max(start, 0), steps[after]?.from ?? (draft.on === "probability" ? 1 : Math.max(start, 0) + 2)];
  const rounded = [1, 2, 3, 4, 6, 9].map((digits) => Number(((low + high) / 2).toPrecision(digits)));
  draft.bands.splice(-1, 0, { action, below: rounded.find((edge) => edge > low && edge <= high) ?? high });
  showBands();
  return recount();
}

async function startBands(measure) {
  const names = measure === "prediction" ? ["low", "high"] : ["approve", "decline"];
  const isReversed = measure === "score" && about.highIsSafe;
  Object.assign(draft, { on: measure, bands: [{ action: names[isReversed ? 0 : 1] }] });
  showBands();
  await recount();
  await addBand(names[isReversed ? 1 : 0], measure === "prediction" ? 0.5 : isReversed ? 0.2 : 0.8);
}

function showRules() {
  const change = (place, keepsIt) => () => {
    const [rule] = draft.rules.splice(place, 1);
    if (keepsIt) draft.rules.splice(place - 1, 0, rule);
    counted.rules = null;
    showRules();
    recount();
  };
  const items = draft.rules.map(({ name, action, when }, place) => {
    const [rows, share, rate] = counted.rules?.[place] ? figuresOf(counted.rules[place]) : [];
    return el(
      "li",
      {},
      el("b", {}, action),
      ` if ${when.map(({ text }) => text).join(" and ")} `,
      place > 0 && button("Up", `Move ${name} up`, change(place, true)),
      " ",
      button("Remove", `Remove ${name}`, change(place, false)),
      el("small", { class: "muted" }, name, rows ? `: decides ${rows} rows (${share}), ${about.measure === "prediction" ? "mean" : "event rate"} ${rate}` : ""),
    );
  });
  find("#policy-rules ol").replaceChildren(...items);
}

function show(found) {
  counted = found;
  find("#said").replaceChildren(...found.warnings.map(({ message }) => notice(message)));
  find("#actions").replaceChildren(...(found.actions ?? []).map(({ name }) => el("option", { value: name })));
  const rows = (found.actions ?? []).map((each) =>
    el("tr", {}, el("th", { scope: "row" }, each.name), figuresOf(each).map((text) => el("td", { class: "num" }, text))),
  );
  find("#volumes tbody").replaceChildren(...rows);
  showRules();
  if (!chart) return;
  if (found.distribution?.length) chart.show(found.distribution, draft.on, edges().filter(Number.isFinite));
  showBandFigures(draft.bands.map((_, place) => found.bands?.[place] ?? {}));
}

async function recount() {
  const mine = (counting = Symbol());
  try {
    const found = await preview();
    if (mine === counting) show(found);
  } catch (problem) {
    if (mine !== counting) return;
    // Figures must never stand beside another policy than the one that they were counted for.
    show({ warnings: [], distribution: counted.distribution });
    find("#said").replaceChildren(notice(problem.message, "error"));
  }
}

function dictionary() {
  const entries = [...document.querySelectorAll("#dictionary [data-column]")].map((row) => {
    const [name, inputs] = [JSON.parse(row.dataset.column), [...row.querySelectorAll("input")]];
    const [label, unit, code, text] = inputs.map(({ value }) => value.trim() || undefined);
    const reason = (code || text) && { code: code ?? name, text: text ?? label ?? name };
    return [name, { label, unit, reason, fixed: inputs.at(-1).checked || undefined }];
  });
  return Object.fromEntries(entries);
}

onSubmit(find("#add-rule"), async () => {
  const { rule, columns } = ruleForm.read();
  const found = await preview({ rules: [...draft.rules, rule], columns: { ...draft.columns, ...columns } });
  Object.assign(draft, { rules: found.policy.rules, columns: { ...draft.columns, ...columns } });
  counting = null;
  ruleForm.clear();
  show(found);
});

onSubmit(find("#save"), ({ target }) =>
  runAndOpen("/policy", request({ dictionary: dictionary(), description: target.elements.description.value.trim() || null }), target),
);

find("[name=dataset]").addEventListener("change", recount);
find("#add-band")?.addEventListener("click", () => (draft.bands.length ? addBand("refer", 0.5) : startBands(about.measure)));
find("#on")?.addEventListener("change", ({ target }) => startBands(target.value));
if (find("#on") && draft.on) find("#on").value = draft.on;

showBands();
await (about.measure && !about.policy ? startBands(about.measure) : recount());
