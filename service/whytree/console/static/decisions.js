import { api, onSubmit } from "./core.js";

const recording = document.querySelector("#recording");

onSubmit(recording, async () => {
  const { model, next } = recording.dataset;
  await api("PATCH", `/models/${model}`, { record_decisions: next === "true", reason: recording.elements.reason.value });
  location.reload();
});

for (const form of document.querySelectorAll("[data-decision]")) {
  onSubmit(form, async () => {
    const verdict = form.querySelector("output");
    verdict.value = "";
    const { same, differences, version, prediction } = await api("POST", `/decisions/${form.dataset.decision}/replay`);
    verdict.className = same ? "" : "notice error";
    verdict.value = same
      ? `The same: version ${version} answers ${prediction} again, exactly as recorded.`
      : `Not the same: version ${version} now answers ${prediction}. It differs in: ${differences.join(", ")}.`;
  });
}

for (const form of document.querySelectorAll("[data-erase]")) {
  onSubmit(form, async () => {
    if (!confirm("Erase this decision's input, explanation and reference? It can never be replayed again.")) return;
    await api("DELETE", `/decisions/${form.dataset.erase}`);
    // Its reference no longer finds it.
    location.assign(`?${new URLSearchParams({ find: form.dataset.erase })}`);
  });
}

for (const form of document.querySelectorAll("[data-erase-run]")) {
  onSubmit(form, async () => {
    if (!confirm("Erase every decision of this run, and delete its scores? They can never be replayed again.")) return;
    await api("DELETE", `/runs/${form.dataset.eraseRun}`);
    location.reload();
  });
}
