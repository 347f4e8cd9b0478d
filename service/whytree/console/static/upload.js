// Sending a file as a dataset, and keeping it at hand for reading it in another way.
import { ROOT, api } from "./core.js";

export const datasetPage = (dataset) => `${ROOT}/console/datasets/${dataset.name ?? dataset.id}`;

/** Stores the file. An option that is a list is repeated, and an empty one is left out. */
function upload(file, options) {
  const body = new FormData();
  for (const [name, values] of Object.entries(options)) {
    for (const value of [values].flat()) if (value != null && value !== "") body.append(name, value);
  }
  body.append("file", file);
  return api("POST", "/datasets", body);
}

/** Stores the file and opens the dataset's page, where `history.state` has the file and its options. */
export async function uploadAndOpen(file, options) {
  const dataset = await upload(file, options);
  history.pushState({ file, options }, "", datasetPage(dataset));
  location.reload();
}

// The browser takes both sides of a pushed entry for one page, and would only change the address.
const shown = location.pathname;
addEventListener("popstate", () => location.pathname !== shown && location.reload());
