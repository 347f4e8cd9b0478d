// The rules of a card as the server drew them.

/** Marks each rule for which `holds(id, place)` is true. */
export function markRules(holds) {
  for (const [place, row] of document.querySelectorAll(".points [data-rule]").entries()) {
    row.querySelector(".only-read").hidden = !row.classList.toggle("holds", holds(row.dataset.rule, place));
  }
}
