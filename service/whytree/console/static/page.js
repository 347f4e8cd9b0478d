// What every page does: its forms, its job, its tables, its messages and its session.
import { connect } from "./calls.js";
import { ROOT, api, signInAgain } from "./core.js";
import { follow, notice, onSubmit, outcomeOf } from "./forms.js";
import { reworded } from "./wording.js";

const all = (selector) => document.querySelectorAll(selector);

all("form[data-call]").forEach(connect);

for (const message of all("[data-message]")) message.textContent = reworded(message.textContent);

// On a narrow screen a row becomes a block, and each cell needs its heading.
for (const table of all("table.labelled")) {
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
  for (const cell of table.querySelectorAll("tbody td:not([colspan], .whole)")) {
    if (headings[cell.cellIndex]) cell.dataset.label = headings[cell.cellIndex];
  }
}

// What scrolls must be in reach of the keyboard.
new ResizeObserver(() => {
  for (const part of all(".scroll, .legend")) {
    if (part.scrollWidth > part.clientWidth || part.scrollHeight > part.clientHeight) part.tabIndex = 0;
  }
}).observe(document.body);

for (const holder of all("[data-job]")) {
  follow(JSON.parse(holder.dataset.job), holder).then(
    (job) => location.replace(outcomeOf(job)),
    (problem) => holder.append(notice(problem.message, "error")),
  );
}

const [signIn, signOut] = ["sign-in", "sign-out"].map((id) => document.getElementById(id));
const otherTabs = new BroadcastChannel(`session${ROOT}`);
otherTabs.addEventListener("message", ({ data }) => {
  if (signIn && data === "in") location.replace(ROOT + signIn.dataset.onward);
  if (!signIn && data === "out") signInAgain();
});
if (signIn) {
  onSubmit(signIn, async () => {
    await api("POST", "/console/sign-in", signIn.elements.key.value);
    otherTabs.postMessage("in");
    location.replace(ROOT + signIn.dataset.onward);
  });
}
if (signOut) {
  onSubmit(signOut, async () => {
    await api("POST", "/console/sign-out");
    otherTabs.postMessage("out");
    location.assign(`${ROOT}/console/sign-in`);
  });
}

// Back may bring a page out of the browser's memory, after its session has ended.
addEventListener("pagehide", ({ persisted }) => (document.body.hidden ||= persisted));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
