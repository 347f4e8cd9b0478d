// A form that is one call of the API needs no script of its own. templates/forms.html describes its markup.
import { ROOT, api, figure, save, send } from "./core.js";
import { onSubmit, runAndOpen } from "./forms.js";
import { reworded } from "./wording.js";

const PLACEHOLDER = /\{(\w+)\}/g;
const MOST_SHOWN = 50;

function valueOf(control) {
  if (control.type === "checkbox") return control.checked ? !control.hasAttribute("data-json") || JSON.parse(control.value) : undefined;
  if (control.type === "file") return control.files[0];
  if (control.multiple) return [...control.selectedOptions].map((option) => option.value);
  const text = control.value.trim();
  if (!text) return control.hasAttribute("data-null") ? null : undefined;
  if (control.hasAttribute("data-list")) return text.split(",").map((each) => each.trim());
  return control.type === "number" ? Number(text) : control.hasAttribute("data-json") ? JSON.parse(text) : text;
}

function fieldsOf(form, submitter) {
  const fields = submitter?.value ? JSON.parse(submitter.value) : {};
  for (const control of form.querySelectorAll("[name]:is(input, select, textarea)")) {
    const [value, [name, inner]] = [valueOf(control), control.name.split(".")];
    if (value === undefined || control.closest("[hidden]")) continue;
    const entry = control.dataset.means ? { [value]: control.dataset.means } : inner && { [inner]: value };
    fields[name] = entry ? { ...fields[name], ...entry } : value;
  }
  return fields;
}

function bodyOf(fields) {
  if (!fields.file) return Object.keys(fields).length ? fields : undefined;
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value instanceof Blob || typeof value === "string" ? value : JSON.stringify(value));
  return body;
}

function show(output, result) {
  const listed = (name) => [result[name]].flat().filter((each) => each !== false && each != null);
  for (const part of output.querySelectorAll("[data-shows]")) {
    const all = [result[part.dataset.shows]].flat().map((each) => (each?.message ? reworded(each.message) : each));
    part.textContent = all.slice(0, MOST_SHOWN).join(", ") + (all.length > MOST_SHOWN ? ` and ${figure(all.length - MOST_SHOWN)} more` : "");
  }
  for (const part of output.querySelectorAll("[data-if]")) part.hidden = !listed(part.dataset.if).length;
  for (const part of output.querySelectorAll("[data-unless]")) part.hidden = listed(part.dataset.unless).length > 0;
  output.hidden = false;
}

async function call(form, submitter) {
  // A field named "dataset" hides `form.dataset`.
  const [call, then, file] = ["call", "then", "file"].map((name) => form.getAttribute(`data-${name}`));
  const [[method, rule], fields] = [call.split(" "), fieldsOf(form, submitter)];
  const path = rule.replace(PLACEHOLDER, (_, name) => {
    const value = fields[name];
    delete fields[name];
    return encodeURIComponent(value);
  });
  if (then === "job") return runAndOpen(path, fields, form);
  const [address, body] = method === "GET" ? [`${path}?${new URLSearchParams(fields)}`] : [path, bodyOf(fields)];
  if (then === "save") return save(await send(method, address, body, file ? { Accept: "text/csv" } : {}), file);
  form.querySelector("output[data-result]")?.setAttribute("hidden", "");
  const result = await api(method, address, body);
  if (then === "show") show(form.querySelector("output[data-result]"), result);
  else if (then === "reload") location.reload();
  else location.assign(ROOT + then.replace(PLACEHOLDER, (_, name) => result[name]));
}

export function connect(form) {
  const showChosen = () => {
    for (const part of form.querySelectorAll("[data-when]")) {
      const [name, value] = part.dataset.when.split("=");
      part.hidden = form.elements[name].value !== value;
      for (const control of part.querySelectorAll("input")) control.disabled = part.hidden;
    }
  };
  form.addEventListener("change", showChosen);
  showChosen();
  onSubmit(form, ({ submitter }) => call(form, submitter));
}
