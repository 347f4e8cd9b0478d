// Sending a form: once at a time, with a job's progress, and with a refusal beside its field.
import { Problem, ROOT, api, el } from "./core.js";
import { reworded } from "./wording.js";

export const notice = (message, kind = "") => el("p", { class: `notice ${kind}`, role: kind && "alert" }, reworded(message));

function labelOf(control) {
  const own = control.closest(".field")?.firstChild;
  return control.ariaLabel ?? (own?.textContent.trim() || own?.nextSibling.textContent);
}

function showErrors(form, problem) {
  let first = null;
  for (const { field, message, row } of problem.errors ?? []) {
    const by = (attribute, name) => form.querySelector(`[${attribute}="${CSS.escape(name)}"]:not(:disabled)`);
    // A fault in a row names a column, and any other a field.
    const control = row === undefined ? (by("name", field) ?? by("name", field.split(".")[0])) : by("data-field", field);
    const holder = control?.closest(".field, td");
    if (!holder || holder.closest("[hidden]")) continue;
    control.closest("details")?.setAttribute("open", "");
    control.setAttribute("aria-invalid", "true");
    holder.append(el("span", { class: "error", role: "alert" }, `${labelOf(control)}: ${reworded(message)}`));
    first ??= control;
  }
  for (const consent of form.querySelectorAll("[data-after]")) consent.hidden &&= consent.dataset.after !== problem.code;
  if (first) return first.focus();
  const own = form.querySelector(`template[data-refusal="${problem.code}"]`)?.content.textContent;
  const shown = notice(own ?? problem.message, "error");
  form.prepend(shown);
  shown.scrollIntoView({ block: "nearest" });
}

/** Runs `handler(event)` in place of submitting, and shows what it throws. */
export function onSubmit(form, handler) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const question = form.getAttribute("data-confirm");
    if (form.ariaBusy || (question && !confirm(question))) return;
    form.ariaBusy = "true";
    form.querySelectorAll(".error[role=alert]").forEach((old) => old.remove());
    form.querySelectorAll("[aria-invalid]").forEach((input) => input.removeAttribute("aria-invalid"));
    try {
      await handler(event);
    } catch (problem) {
      showErrors(form, problem);
      if (!(problem instanceof Problem)) throw problem;
    } finally {
      form.ariaBusy = null;
    }
  });
}

/** Shows the job's progress and a way to cancel it inside `holder`, and resolves to the job once it has ended. */
export async function follow(job, holder) {
  const bar = el("progress", { value: 0, "aria-label": "Progress" });
  const state = el("span", { class: "muted", role: "status" });
  // A 409 here means that the job has just ended, which the loop below finds out.
  const cancel = () => api("POST", `/jobs/${job.id}/cancel`).catch(() => {});
  const button = el("button", { type: "button", onclick: cancel }, "Cancel");
  const row = holder.appendChild(el("div", { class: "job" }, bar, state, button));
  row.scrollIntoView({ block: "nearest" });
  try {
    while (job.state === "queued" || job.state === "running") {
      bar.value = job.progress;
      state.textContent = job.state === "queued" ? "Waiting for a worker" : `${Math.round(100 * job.progress)}%`;
      await new Promise((resume) => setTimeout(resume, 100));
      job = await api("GET", `/jobs/${job.id}?wait=0.3`);
    }
  } finally {
    row.remove();
  }
  return job;
}

/** Starts a job, and resolves to it if it succeeds. Meanwhile the address is the job's, so a reload finds it. */
export async function runJob(path, body, form) {
  const [started, address] = [await api("POST", `${path}?wait=0`, body), location.href];
  history.replaceState(history.state, "", `${ROOT}/console/jobs/${started.id}`);
  const job = await follow(started, form).catch((problem) => {
    throw new Problem({ detail: `${problem.message} The job may go on: reload this page to see.` });
  });
  history.replaceState(history.state, "", address);
  if (job.state !== "succeeded") throw new Problem(job.error ?? { detail: "Cancelled. Nothing was stored." });
  return job;
}

export const outcomeOf = (job) => `${ROOT}/console/jobs/${job.id}/outcome`;

export async function runAndOpen(path, body, form) {
  location.assign(outcomeOf(await runJob(path, body, form)));
}
