import { api } from "./core.js";
import { onSubmit, runAndOpen } from "./forms.js";
import { paramFields, readParams } from "./params.js";

const form = document.querySelector("#prune");
const params = form.querySelector("#params");
const { method, validation, description } = form.elements;

onSubmit(form, async () => {
  const request = {
    model: form.dataset.model,
    version: Number(form.dataset.version),
    method: method.value,
    validation: validation.value || null,
    params: readParams(params),
    description: description.value.trim() || null,
  };
  await runAndOpen("/prune", request, form);
});

const { pruning } = await api("GET", "/algorithms");
const showParams = () => paramFields(params, pruning.find(({ name }) => name === method.value).params);
form.querySelector("fieldset").addEventListener("change", showParams);
showParams();
