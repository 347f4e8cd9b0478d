// The list of datasets: adding a table.
import { onSubmit } from "./forms.js";
import { uploadAndOpen } from "./upload.js";

const form = document.getElementById("upload");
const { file: picker, name } = form.elements;
let suggested = "";

picker.addEventListener("change", () => {
  picker.setCustomValidity("");
  if (name.value !== suggested || !picker.files.length) return;
  const stem = picker.files[0].name.replace(/(\.\w+)?(\.gz)?$/, "").normalize("NFD").replace(/\p{M}/gu, "");
  name.value = suggested = stem.replace(/[^\w.-]+/g, "-").replace(/^[._-]+|-+$/g, "").slice(0, 100);
});

// The whole page takes a drop, because a near miss would make the browser leave for the file.
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  form.classList.add("dropping");
});
addEventListener("dragleave", () => form.classList.remove("dropping"));
addEventListener("drop", (event) => {
  const { files } = event.dataTransfer;
  if (!files.length) return;
  event.preventDefault();
  form.classList.remove("dropping");
  if (files.length === 1) {
    picker.files = files;
    picker.dispatchEvent(new Event("change"));
  } else picker.setCustomValidity("Drop one file at a time.");
  if (picker.reportValidity()) name.focus();
});

onSubmit(form, async () => {
  const { file, missing, type, ...options } = Object.fromEntries(new FormData(form));
  const lines = (text) => text.split(/\r?\n/).map((line) => line.trim());
  await uploadAndOpen(file, { ...options, missing: lines(missing), type: lines(type) });
});
