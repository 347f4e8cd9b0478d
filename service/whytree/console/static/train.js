// The training form: one algorithm with its parameters, or the settings of an earlier version.
import { onSubmit, runAndOpen } from "./forms.js";
import { fields, form, number, offerAlgorithms, offerOf, offers, part, settings, start, texts } from "./learning.js";
import { paramFields, readParams } from "./params.js";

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
  const { summary, params } = offerOf(fields.algorithm.value);
  part("summary").textContent = summary;
  paramFields(part("growth"), params);
  showPruning();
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

function request() {
  const always = texts("dataset", "model", "description");
  if (fields.like.value) return { ...always, like: number("like") };
  return {
    ...always,
    ...settings(),
    ...texts("algorithm", "validation"),
    params: readParams(part("parameters")),
    validation_fraction: number("validation_fraction") / 100 || undefined,
    folds: number("folds"),
  };
}

const reactions = { like: showLike, algorithm: showAlgorithm, "params.pruning": showPruning };
form.addEventListener("change", (event) => reactions[event.target.name]?.());
fields.model.addEventListener("input", showLike);
onSubmit(form, () => runAndOpen("/train", request(), form));

showLike();
start(() => {
  offerAlgorithms(fields.algorithm, fields.algorithm.dataset.usual);
  showAlgorithm();
});
