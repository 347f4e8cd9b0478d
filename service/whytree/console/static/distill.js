import { onSubmit, runJob } from "./core.js";

const form = document.querySelector("#distill");
const { into, algorithm, max_leaves: maxLeaves, "params.max_rules": maxRules, description } = form.elements;
const isCard = () => algorithm.value === "scorecard";
const limit = (input) => (input.value ? Number(input.value) : null);

function showLimit() {
  [maxLeaves.parentElement.hidden, maxRules.parentElement.hidden] = [isCard(), !isCard()];
  into.value = into.value.replace(/-(tree|card)$/, isCard() ? "-card" : "-tree");
}

algorithm.addEventListener("change", showLimit);
showLimit();

onSubmit(form, async () => {
  const request = {
    model: form.dataset.model,
    version: Number(form.dataset.version),
    into: into.value.trim(),
    algorithm: algorithm.value,
    ...(isCard() ? { params: { max_rules: limit(maxRules) } } : { max_leaves: limit(maxLeaves) }),
    description: description.value.trim() || null,
  };
  const student = await runJob("/distill", request, form);
  location.assign(`/console/models/${student.model}/versions/${student.version}#distillation`);
});
