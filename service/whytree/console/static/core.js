// What every page's script is built with. Text from data only ever becomes text nodes.

/** Orders text as people do, with A2 before A10. */
export const WORDS = new Intl.Collator("en", { numeric: true });

/** What a proxy puts before the service's paths. This script is two folders down from there. */
export const ROOT = new URL("../..", import.meta.url).pathname.slice(0, -1);

export class Problem extends Error {
  constructor(problem) {
    super(problem.detail);
    Object.assign(this, { status: problem.status, code: problem.code, errors: problem.errors ?? [] });
  }
}

/** Goes to sign in, and from there back to this page. */
export function signInAgain() {
  document.body.hidden = true;
  location.replace(`${ROOT}/console/sign-in?${new URLSearchParams({ next: location.pathname.slice(ROOT.length) + location.search })}`);
}

const unreachable = () => {
  throw new Problem({ detail: "The service cannot be reached. Try again shortly." });
};

/** Calls the service. Text, a file or a form is sent as it is, and anything else as JSON. */
export async function send(method, path, body, headers = {}) {
  const isRaw = body === undefined || typeof body === "string" || body instanceof Blob || body instanceof FormData;
  const request = { method, body: isRaw ? body : JSON.stringify(body), headers: { "X-Whytree-Console": "1", ...headers } };
  const response = await fetch(ROOT + path, request).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && path !== "/console/sign-in") signInAgain();
  const detail = `The service could not answer (status ${response.status}). Try again shortly.`;
  throw new Problem(await response.json().catch(() => ({ status: response.status, detail })));
}

/** `send`, for the answer's JSON or text. */
export async function api(method, path, body) {
  const response = await send(method, path, body);
  const isJson = response.status !== 204 && response.headers.get("Content-Type")?.includes("json");
  return (isJson ? response.json() : response.text()).catch(unreachable);
}

/** Saves an answer, or a Blob, as a file. */
export async function save(source, name) {
  const href = URL.createObjectURL(source instanceof Blob ? source : await source.blob().catch(unreachable));
  const named = source.headers?.get("Content-Disposition")?.match(/filename="?([^";]+)/)?.[1];
  el("a", { href, download: named ?? name }).click();
  URL.revokeObjectURL(href);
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

/** A class as it is, and a predicted number to six digits, as the template filter of this name writes it. */
export function answer(value) {
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  return String(Math.abs(value) < 1e5 ? Number(value.toPrecision(6)) : Math.round(value));
}

/** With a predicted number rounded. Thresholds stay whole, or a row could seem to go the other way. */
export const ruleText = (text) => text.replace(/(?<= = )-?\d+\.\d{7,}(e-?\d+)?$/, (number) => answer(Number(number)));
