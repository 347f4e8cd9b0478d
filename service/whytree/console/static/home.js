import { api } from "./core.js";
import { onSubmit, runAndOpen } from "./forms.js";

for (const form of document.querySelectorAll("[data-sample]")) {
  onSubmit(form, async () => {
    const { sample, target } = form.dataset;
    // The prefix keeps a sample from becoming the latest version of somebody's own model.
    const name = `sample-${sample}`;
    await api("POST", `/datasets?name=${name}`, await api("GET", `/console/samples/${sample}.csv`));
    await runAndOpen("/train", { model: name, dataset: name, target }, form);
  });
}
