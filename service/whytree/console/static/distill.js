import { onSubmit, runJob } from "./core.js";

const form = document.querySelector("#distill");
const { into, max_leaves: maxLeaves, description } = form.elements;

onSubmit(form, async () => {
  const request = {
    model: form.dataset.model,
    version: Number(form.dataset.version),
    into: into.value.trim(),
    max_leaves: maxLeaves.value ? Number(maxLeaves.value) : null,
    description: description.value.trim() || null,
  };
  const tree = await runJob("/distill", request, form);
  location.assign(`/console/models/${tree.model}/versions/${tree.version}#distillation`);
});
