// The training form. What it offers follows from GET /algorithms and the dataset's columns.
import { api, el, onSubmit, runJob } from "./core.js";
import { paramFields, readParams } from "./params.js";

const MOST_CLASSES_WITH_COSTS = 12;

const form = document.getElementById("train");
const fields = form.elements;
const part = (id) => document.getElementById(id);
// The field named "dataset" hides `form.dataset`.
const columns = new Map(JSON.parse(form.getAttribute("data-columns")).map((column) => [column.name, column]));
const usualAlgorithms = JSON.parse(form.getAttribute("data-algorithms"));
const boxes = [...fields.features.querySelectorAll("input")];
const directions = [...fields.monotone.querySelectorAll("select")];
const offers = await api("GET", "/algorithms");

const hasClasses = () => fields.task.value === "classification";
const hasTwoClasses = () => hasClasses() && columns.get(fields.target.value).distinct === 2;
const isShown = (control) => !control.closest("[hidden]");
const featureOf = (control) => JSON.parse(control.dataset.feature);
const usable = () => boxes.filter((box) => !box.disabled);
const features = () => usable().filter((box) => box.checked).map((box) => box.value);

function showPruning() {
  const method = offers.pruning.find((each) => each.name === fields["params.pruning"]?.value);
  paramFields(part("pruning"), method?.params ?? []);
  // A name that growth shares with the method is one parameter, and the method's meaning holds.
  for (const input of part("growth").querySelectorAll("[data-param]")) {
    const isShared = Boolean(method?.params.some((each) => each.name === input.dataset.param));
    input.closest(".field").hidden = isShared;
    input.name = isShared ? "" : `params.${input.dataset.param}`;
    if (isShared) input.value = "";
  }
}

function showAlgorithm() {
  const algorithm = offers.items.find((each) => each.name === fields.algorithm.value);
  part("summary").textContent = algorithm.summary;
  paramFields(part("growth"), (!hasClasses() && algorithm.regression_params) || algorithm.params);
  showPruning();
}

function showTask() {
  const names = offers.items.filter((each) => each.tasks.includes(fields.task.value)).map((each) => each.name);
  const chosen = fields.algorithm.value;
  fields.algorithm.replaceChildren(...names.map((name) => el("option", {}, name)));
  fields.algorithm.value = names.includes(chosen) ? chosen : usualAlgorithms[fields.task.value];
  showSteering();
  showAlgorithm();
}

function showSteering() {
  const chosen = new Set(features());
  for (const select of directions) select.closest(".field").hidden = !chosen.has(featureOf(select));
  for (const field of form.querySelectorAll("[data-two-classes]")) field.hidden = !hasTwoClasses();
  fields.cutoff.disabled = !hasTwoClasses();
  part("for-classes").hidden = !hasClasses();
  part("monotone").hidden = (hasClasses() && !hasTwoClasses()) || !directions.some((each) => chosen.has(featureOf(each)));
}

/** The versions on offer are those of the model that the page was opened for. */
function showLike() {
  const isOffered = fields.like.length > 1 && fields.model.value === fields.model.defaultValue;
  fields.like.closest(".field").hidden = !isOffered;
  if (!isOffered) fields.like.value = "";
  // Nothing that is hidden is sent, so nothing in it may hold the form up.
  form.noValidate = Boolean(fields.like.value);
  for (const own of form.querySelectorAll("[data-own]")) own.hidden = Boolean(fields.like.value);
}

function showFeatures() {
  for (const box of boxes) box.disabled = [fields.target.value, fields.weight.value].includes(box.value);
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
  fields.positive_class.replaceChildren(el("option", { value: "" }, "the rarer"));
  if (columns.get(target).distinct > MOST_CLASSES_WITH_COSTS) return;
  const { cells } = await api("GET", `/datasets/${fields.dataset.value}/contingency?${new URLSearchParams({ column: target })}`);
  const classes = cells.map((cell) => cell.values[0]).filter((value) => value !== null).map(String);
  if (target !== fields.target.value) return;
  fields.costs.replaceChildren(costTable(classes));
  fields.positive_class.length = 1;
  fields.positive_class.append(...classes.map((name) => el("option", { value: name }, name)));
}

function showTarget() {
  const { task } = columns.get(fields.target.value);
  if (task !== fields.task.value || !fields.algorithm.value) {
    fields.task.value = task;
    showTask();
  }
  showFeatures();
  showClasses();
}

function readCosts() {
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

function request() {
  const text = (name) => (isShown(fields[name]) && fields[name].value) || undefined;
  const texts = (...names) => Object.fromEntries(names.map((name) => [name, text(name)]));
  const number = (name) => text(name) && Number(text(name));
  const always = texts("dataset", "model", "description");
  if (fields.like.value) return { ...always, like: number("like") };
  return {
    ...always,
    ...texts("target", "task", "algorithm", "validation", "weight", "class_weights", "positive_class"),
    params: readParams(part("parameters")),
    features: usable().some((box) => box.checked !== box.defaultChecked) ? features() : undefined,
    validation_fraction: number("validation_fraction") / 100 || undefined,
    folds: number("folds"),
    seed: number("seed"),
    costs: hasClasses() ? readCosts() : undefined,
    cutoff: number("cutoff"),
    monotone: readMonotone(),
  };
}

const reactions = {
  dataset: () => location.assign(`?${new URLSearchParams({ dataset: fields.dataset.value, model: askedModel() })}`),
  like: showLike,
  target: showTarget,
  task: showTask,
  algorithm: showAlgorithm,
  weight: showFeatures,
  "params.pruning": showPruning,
};

/** A name that was only suggested by the dataset does not carry over to another. */
function askedModel() {
  const isTyped = fields.model.value !== fields.model.defaultValue;
  return isTyped ? fields.model.value : (new URLSearchParams(location.search).get("model") ?? "");
}

form.addEventListener("change", (event) => reactions[event.target.name]?.());
fields.model.addEventListener("input", showLike);
fields.features.addEventListener("change", showFeatures);
// The browser cannot point at a field in a closed section.
form.addEventListener("invalid", (event) => event.target.closest("details")?.setAttribute("open", ""), true);
for (const button of form.querySelectorAll("[data-check]")) {
  button.addEventListener("click", () => {
    for (const box of boxes) box.checked = button.dataset.check === "true";
    showFeatures();
  });
}

onSubmit(form, async () => {
  const { model, version } = await runJob("/train", request(), form);
  location.assign(`/console/models/${model}/versions/${version}`);
});

showTarget();
showLike();
part("start").disabled = false;
