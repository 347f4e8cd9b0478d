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
const offers = await api("GET", "/algorithms");

const hasClasses = () => fields.task.value === "classification";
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
  part("for-classes").hidden = !hasClasses();
  showAlgorithm();
}

function showFeatures() {
  for (const box of boxes) box.disabled = [fields.target.value, fields.weight.value].includes(box.value);
  part("n-features").textContent = `${features().length} of ${usable().length}`;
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

async function showCosts() {
  const target = fields.target.value;
  const note = `Costs can be entered here for up to ${MOST_CLASSES_WITH_COSTS} classes.`;
  fields.costs.replaceChildren(el("p", { class: "muted" }, note));
  if (columns.get(target).distinct > MOST_CLASSES_WITH_COSTS) return;
  const { cells } = await api("GET", `/datasets/${fields.dataset.value}/contingency?${new URLSearchParams({ column: target })}`);
  const classes = cells.map((cell) => cell.values[0]).filter((value) => value !== null);
  if (target === fields.target.value) fields.costs.replaceChildren(costTable(classes.map(String)));
}

function showTarget() {
  const { task } = columns.get(fields.target.value);
  if (task !== fields.task.value || !fields.algorithm.value) {
    fields.task.value = task;
    showTask();
  }
  showFeatures();
  showCosts();
}

function readCosts() {
  const given = [...fields.costs.querySelectorAll("input")].filter((input) => input.value);
  const rows = [...Map.groupBy(given, (input) => input.dataset.actual)].map(([actual, inputs]) => [
    actual,
    Object.fromEntries(inputs.map((input) => [input.dataset.predicted, input.valueAsNumber])),
  ]);
  return rows.length ? Object.fromEntries(rows) : undefined;
}

function request() {
  const texts = ["dataset", "target", "task", "model", "algorithm", "validation", "weight", "description"];
  if (hasClasses()) texts.push("class_weights");
  const number = (name) => (fields[name].value ? fields[name].valueAsNumber : undefined);
  return {
    ...Object.fromEntries(texts.map((name) => [name, fields[name].value || undefined])),
    params: readParams(part("parameters")),
    features: usable().some((box) => box.checked !== box.defaultChecked) ? features() : undefined,
    validation_fraction: number("validation_fraction") / 100 || undefined,
    folds: number("folds"),
    seed: number("seed"),
    costs: hasClasses() ? readCosts() : undefined,
  };
}

const reactions = {
  dataset: () => location.assign(`?${new URLSearchParams({ dataset: fields.dataset.value, model: askedModel() })}`),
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
part("start").disabled = false;
