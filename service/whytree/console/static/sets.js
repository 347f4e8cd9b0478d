// A long set of categories is named in a text, and its name links to them.

import { ROOT, el } from "./core.js";

const MENTION = /(set [0-9a-f]{12} \([0-9,]+ categories\))/;

/** The parts of a text of the version at `address`. In an ensemble, `tree` says whose text it is. */
export function withSets(text, { address, tree }) {
  const link = (mention) => {
    const href = `${ROOT}${address}/sets/${mention.split(" ")[1]}${tree === undefined ? "" : `?tree=${tree}`}`;
    return el("a", { href, target: "_blank" }, mention);
  };
  return text.split(MENTION).map((part, place) => (place % 2 ? link(part) : part));
}
