// What every page's script is built with. Text from data only ever becomes text nodes.

/** Orders text as people do, with A2 before A10. */
export const WORDS = new Intl.Collator("en", { numeric: true });

export class Problem extends Error {
  constructor(problem) {
    super(problem.detail);
    Object.assign(this, { status: problem.status, code: problem.code, errors: problem.errors ?? [] });
  }
}

/** Calls the service. Text, a file or a form is sent as it is, and anything else as JSON. */
export async function api(method, path, body) {
  const isRaw = body === undefined || typeof body === "string" || body instanceof Blob || body instanceof FormData;
  const request = { method, body: isRaw ? body : JSON.stringify(body), headers: { "X-Whytree-Console": "1" } };
  const response = await fetch(path, request).catch(() => {
    throw new Problem({ detail: "The service cannot be reached. Try again shortly." });
  });
  const isJson = response.status !== 204 && response.headers.get("Content-Type")?.includes("json");
  if (response.ok) return isJson ? response.json() : response.text();
  throw new Problem(isJson ? await response.json() : { detail: `The service answered ${response.status}.` });
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name.replace(/^on/, ""), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child !== false && child != null));
  return node;
}

/** An element. A function among the attributes is a listener, as in `{ onclick: … }`. */
export const el = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A number to glance at, as the template filter of this name writes it. */
export function figure(value) {
  if (value == null) return "–";
  if (typeof value !== "number") return String(value);
  const size = Math.abs(value);
  if (size >= 1e15) return value.toPrecision(3);
  if (Number.isInteger(value) || size >= 1000) return Math.round(value).toLocaleString("en");
  return size >= 0.01 && size < 10 ? value.toFixed(3) : String(Number(value.toPrecision(4)));
}

function showErrors(form, problem) {
  let first = null;
  for (const { field, message } of problem.errors ?? []) {
    const named = (name) => form.querySelector(`[name="${CSS.escape(name)}"]`);
    const input = named(field) ?? named(field.split(".")[0]);
    const holder = input?.closest(".field");
    if (!holder || holder.closest("[hidden]")) continue;
    input.closest("details")?.setAttribute("open", "");
    input.setAttribute("aria-invalid", "true");
    holder.append(el("span", { class: "error", role: "alert" }, message));
    first ??= input;
  }
  if (first) return first.focus();
  const notice = el("p", { class: "notice error", role: "alert" }, problem.message);
  form.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
}

/** Runs `handler(event)` in place of submitting, once at a time, and shows what it throws. */
export function onSubmit(form, handler) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    form.querySelectorAll(".error[role=alert]").forEach((old) => old.remove());
    form.querySelectorAll("[aria-invalid]").forEach((input) => input.removeAttribute("aria-invalid"));
    try {
      await handler(event);
    } catch (problem) {
      showErrors(form, problem);
      if (problem instanceof TypeError || problem instanceof ReferenceError) throw problem;
    } finally {
      form.ariaBusy = null;
    }
  });
}

/** Starts a job and follows it, with a bar and a way to cancel inside `form`. Resolves to its result. */
export async function runJob(path, body, form) {
  let job = await api("POST", `${path}?wait=0`, body);
  const bar = el("progress", { value: 0, "aria-label": "Progress" });
  const state = el("span", { class: "muted", role: "status" });
  // A 409 here means that the job has just ended, which the loop below finds out.
  const cancel = () => api("POST", `/jobs/${job.id}/cancel`).catch(() => {});
  const row = el("div", { class: "job" }, bar, state, el("button", { type: "button", onclick: cancel }, "Cancel"));
  form.append(row);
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
  if (job.state !== "succeeded") throw new Problem(job.error ?? { detail: "Cancelled. Nothing was stored." });
  return job.result;
}
