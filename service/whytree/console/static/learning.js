// The part of a form that training and comparing share. What it offers follows from the dataset's columns.
import { WORDS, api, el } from "./core.js";

const MOST_CLASSES_WITH_COSTS = 12;

export const form = document.getElementById("learning");
export const fields = form.elements;
export const part = (id) => document.getElementById(id);
// The field named "dataset" hides `form.dataset`.
const columns = new Map(JSON.parse(form.getAttribute("data-columns")).map((column) => [column.name, column]));
const boxes = [...fields.features.querySelectorAll("input")];
const directions = [...fields.monotone.querySelectorAll("select")];
const orders = [...fields.ordered.children];
export const offers = await api("GET", "/algorithms");

const suggested = () => columns.get(fields.target.value);
// A toss-up leaves the field empty, and the form cannot be sent until a task is chosen.
const task = () => fields.task.value || "classification";
export const hasClasses = () => task() === "classification";
export const hasTwoClasses = () => hasClasses() && columns.get(fields.target.value).distinct === 2;
const isShown = (control) => !control.closest("[hidden]");
const featureOf = (control) => JSON.parse(control.dataset.feature);
const usable = () => boxes.filter((box) => !box.disabled);
const features = () => usable().filter((box) => box.checked).map((box) => box.value);
const tickedOrders = () => orders.filter((order) => !order.hidden && order.querySelector("input").checked);

/** A field's value, unless it is empty or hidden. */
export const text = (name) => (isShown(fields[name]) && fields[name].value) || undefined;
export const texts = (...names) => Object.fromEntries(names.map((name) => [name, text(name)]));
export const number = (name) => text(name) && Number(text(name));

/** The algorithms that take the target. */
export const offeredAlgorithms = () =>
  offers.items
    .filter((each) => each.tasks.includes(task()) && !(each.needs_two_classes && hasClasses() && !hasTwoClasses()))
    .map((each) => each.name);

/** Fills `select` with those, and keeps its choice if that is among them. */
export function offerAlgorithms(select, fallback) {
  const names = offeredAlgorithms();
  const chosen = select.value;
  select.replaceChildren(...names.map((name) => el("option", {}, name)));
  select.value = names.includes(chosen) ? chosen : fallback;
}

/** The algorithm's summary, and its parameters for the task. */
export function offerOf(name) {
  const { summary, params, regression_params } = offers.items.find((each) => each.name === name);
  return { summary, params: (!hasClasses() && regression_params) || params };
}

async function valuesOf(column) {
  const { cells } = await api("GET", `/datasets/${fields.dataset.value}/contingency?${new URLSearchParams({ column })}`);
  return cells.map((cell) => cell.values[0]).filter((value) => value !== null).map(String);
}

function showSteering() {
  const chosen = new Set(features());
  for (const order of orders) order.hidden = !chosen.has(featureOf(order));
  part("ordered").hidden = orders.every((order) => order.hidden);
  const ordinal = new Set(tickedOrders().map(featureOf));
  const canRise = (name) => chosen.has(name) && (columns.get(name).type !== "categorical" || ordinal.has(name));
  for (const select of directions) select.closest(".field").hidden = !canRise(featureOf(select));
  for (const field of form.querySelectorAll("[data-two-classes]")) field.hidden = !hasTwoClasses();
  fields.cutoff.disabled = !hasTwoClasses();
  fields.weight_is_count.closest(".field").hidden = !fields.weight.value;
  part("for-classes").hidden = !hasClasses();
  part("monotone").hidden = (hasClasses() && !hasTwoClasses()) || !directions.map(featureOf).some(canRise);
}

async function showLevels(order) {
  const [box, levels, help] = order.querySelectorAll("input, textarea, small");
  levels.hidden = help.hidden = !box.checked;
  showSteering();
  if (!box.checked || levels.value) return;
  const values = await valuesOf(featureOf(order));
  levels.value ||= values.sort(WORDS.compare).join("\n");
}

function showFeatures() {
  for (const box of boxes) box.disabled = [fields.target.value, fields.weight.value, fields.group.value].includes(box.value);
  part("n-features").textContent = `${features().length} of ${usable().length}`;
  showSteering();
}

function costTable(classes) {
  const cost = (actual, predicted) =>
    el("input", {
      type: "number",
      min: 0,
      step: "any",
      placeholder: actual === predicted ? "0" : "1",
      "aria-label": `Cost of predicting ${predicted} when it is ${actual}`,
      "data-actual": actual,
      "data-predicted": predicted,
    });
  const row = (actual) =>
    el("tr", {}, el("th", { scope: "row" }, actual), classes.map((predicted) => el("td", {}, cost(actual, predicted))));
  return el(
    "table",
    {},
    el("caption", {}, "What each prediction costs"),
    el("thead", {}, el("tr", {}, el("th", {}, "Actual"), classes.map((name) => el("th", {}, `Predicted ${name}`)))),
    el("tbody", {}, classes.map(row)),
  );
}

async function showClasses() {
  const target = fields.target.value;
  const note = `Costs can be entered here for up to ${MOST_CLASSES_WITH_COSTS} classes.`;
  fields.costs.replaceChildren(el("p", { class: "muted" }, note));
  fields.positive_class.replaceChildren(el("option", { value: "" }, "1, yes or true, else the rarer"));
  if (columns.get(target).distinct > MOST_CLASSES_WITH_COSTS) return;
  const classes = await valuesOf(target);
  if (target !== fields.target.value) return;
  fields.costs.replaceChildren(costTable(classes));
  fields.positive_class.length = 1;
  fields.positive_class.append(...classes.map((name) => el("option", { value: name }, name)));
}

export function readCosts() {
  const given = [...fields.costs.querySelectorAll("input")].filter((input) => input.value);
  const rows = [...Map.groupBy(given, (input) => input.dataset.actual)].map(([actual, inputs]) => [
    actual,
    Object.fromEntries(inputs.map((input) => [input.dataset.predicted, input.valueAsNumber])),
  ]);
  return rows.length ? Object.fromEntries(rows) : undefined;
}

function readMonotone() {
  const given = directions.filter((select) => select.value && isShown(select));
  return given.length ? Object.fromEntries(given.map((select) => [featureOf(select), Number(select.value)])) : undefined;
}

function readOrdered() {
  const levelsOf = (order) => order.querySelector("textarea").value.split("\n").filter((line) => line.trim());
  const given = tickedOrders().map((order) => [featureOf(order), levelsOf(order)]);
  return given.length ? Object.fromEntries(given) : undefined;
}

/** The fields that POST /train and POST /compare both take. */
export function settings() {
  return {
    ...texts("dataset", "target", "group", "class_weights", "positive_class"),
    // Without this field, the service would take the dataset's own column of weights.
    weight: text("weight") ?? (fields.weight.querySelector("[selected]") ? null : undefined),
    // Left to the service where it would choose the same, so that the version has its reason.
    task: task() === suggested().task ? undefined : task(),
    features: usable().some((box) => box.checked !== box.defaultChecked) ? features() : undefined,
    weight_is_count: text("weight_is_count") && text("weight_is_count") === "true",
    seed: number("seed"),
    costs: hasClasses() ? readCosts() : undefined,
    cutoff: number("cutoff"),
    ordered: readOrdered(),
    monotone: readMonotone(),
  };
}

/** A name that was only suggested by the dataset does not carry over to another. */
function askedModel() {
  const isTyped = fields.model?.value !== fields.model?.defaultValue;
  return isTyped ? fields.model.value : (new URLSearchParams(location.search).get("model") ?? "");
}

/** Brings the form to life. `onTask` is called at the start, and whenever the task or having two classes changes. */
export function start(onTask) {
  let shownTask = null;

  function showTask() {
    const kind = `${task()} ${hasTwoClasses()}`;
    if (shownTask !== kind) onTask();
    shownTask = kind;
    showFeatures();
  }

  function showTarget() {
    const { task: usual, reason } = suggested();
    fields.task.value = usual ?? "";
    part("task-reason").textContent = usual ? `Suggested task: ${usual}. ${reason}` : `${reason} Choose the task.`;
    part("other-page").search = new URLSearchParams({ dataset: fields.dataset.value, target: fields.target.value, model: askedModel() });
    showTask();
    showClasses();
  }

  const reactions = {
    dataset: () => location.assign(`?${new URLSearchParams({ dataset: fields.dataset.value, model: askedModel() })}`),
    target: showTarget,
    task: showTask,
    weight: showFeatures,
    group: showFeatures,
  };
  form.addEventListener("change", (event) => reactions[event.target.name]?.());
  for (const order of orders) order.querySelector("input").addEventListener("change", () => showLevels(order));
  fields.features.addEventListener("change", showFeatures);
  // The browser cannot point at a field in a closed section.
  form.addEventListener("invalid", (event) => event.target.closest("details")?.setAttribute("open", ""), true);
  for (const button of form.querySelectorAll("[data-check]")) {
    button.addEventListener("click", () => {
      for (const box of boxes) box.checked = button.dataset.check === "true";
      showFeatures();
    });
  }
  showTarget();
  part("start").disabled = false;
}
