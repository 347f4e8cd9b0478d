// Promoting and rolling back. A move is refused if the alias no longer points where this page shows it.
import { api, onSubmit, Problem } from "./core.js";

const form = document.querySelector("#promote");
const { alias, version, reason, force } = form.elements;
const shown = new Map(Object.entries(JSON.parse(form.dataset.aliases)));

function describeMove() {
  const [now, next] = [shown.get(alias.value), Number(version.value)];
  const button = form.querySelector("button");
  button.textContent = next < now ? "Roll back" : "Promote";
  button.disabled = next === now;
  form.querySelector("output").value =
    next === now
      ? `${alias.value} is version ${now} already.`
      : `Moves ${alias.value} ${now ? `from version ${now} ` : ""}to version ${next}, at once.`;
}

for (const button of document.querySelectorAll("[data-back]")) {
  button.addEventListener("click", () => {
    alias.value = button.dataset.alias;
    version.value = button.dataset.back;
    describeMove();
    reason.focus();
  });
}
form.addEventListener("input", describeMove);
describeMove();

onSubmit(form, async () => {
  const move = { version: Number(version.value), expected: shown.get(alias.value) ?? null, reason: reason.value };
  if (force.checked) move.force = true;
  await api("PUT", `/models/${form.dataset.model}/aliases/${alias.value}`, move).catch((problem) => {
    force.closest("label").hidden = problem.code !== "incompatible_version";
    if (problem.code !== "alias_moved") throw problem;
    const detail = `Nothing was changed: ${alias.value} has been moved since this page was loaded. Reload to see where.`;
    throw new Problem({ detail });
  });
  location.reload();
});
