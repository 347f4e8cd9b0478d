// Says what moving an alias would do. The move is refused if the alias no longer points where this page shows it.

const form = document.querySelector("#promote");
const { alias, version, reason, expected } = form.elements;
const shown = new Map(Object.entries(JSON.parse(form.dataset.aliases)));

function describeMove() {
  const [name, next] = [alias.value.trim(), Number(version.value)];
  const now = shown.get(name);
  const button = form.querySelector("button");
  expected.value = JSON.stringify(now ?? null);
  button.textContent = next < now ? "Roll back" : "Promote";
  button.disabled = next === now;
  const live = `Version ${next} goes live at once${next === Number(form.dataset.live) ? "" : `, in place of version ${form.dataset.live}`}.`;
  const other = `Only callers who ask for ${name} get version ${next}. Version ${form.dataset.live} stays live.`;
  form.querySelector("output").value = next === now ? `${name} is version ${now} already.` : name === "production" ? live : other;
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
