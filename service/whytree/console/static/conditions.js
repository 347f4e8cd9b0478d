// A node's condition as it holds for the rows that can reach it, and a rule's conditions against a search.

const isListed = ({ op, value }) => op === "=" || (["in", "not in"].includes(op) && value !== null);
const listOf = ({ op, value }) => (op === "=" ? [value] : value);
const quoted = (label) => (/[,{}]/.test(label) ? JSON.stringify(String(label)) : label);

/** Without the categories that the `earlier` conditions on its path have ruled out. */
export function narrowed(condition, earlier) {
  const own = earlier.filter((each) => each.feature === condition.feature && isListed(each));
  if (!isListed(condition) || !own.length) return condition;
  const all = [condition, ...own];
  const admits = (each, label) => listOf(each).includes(label) === (each.op !== "not in");
  const listing = all.find(({ op }) => op !== "not in");
  const value = listOf(listing ?? condition).filter((label) => (listing ? all : own).every((each) => admits(each, label)));
  const op = listing ? "in" : "not in";
  if (!value.length || (op === condition.op && value.length === listOf(condition).length)) return condition;
  const test = listing && value.length === 1 ? `= ${value[0]}` : `${op} {${value.map(quoted).join(", ")}}`;
  const gaps = condition.text.endsWith(" (or missing)") && own.every((each) => each.or_missing) ? " (or missing)" : "";
  return { ...condition, op, value, text: `${condition.feature} ${test}${gaps}` };
}

const fold = (value) => String(value).toLowerCase();
const wordsOf = (text) => fold(text).match(/[\p{L}\p{N}_]+(?:[.:-]\p{N}+)*|[<>]=?|=/gu) ?? [];

function admits(condition, text) {
  const { op, value } = condition;
  if (isListed(condition)) return listOf(condition).map(fold).includes(text) === (op !== "not in");
  if (op === "not between") return !admits({ op: "between", value }, text);
  const [low, high] = { "<=": [null, value], ">": [value, null], between: value }[op] ?? [];
  const asked = typeof (low ?? high) === "number" ? Number(text) : text;
  return low !== undefined && (low === null || asked > low) && (high === null || asked <= high);
}

/** Tests a rule. In `sex = male and age`, the first part asks for a condition that admits that value, and the second for a word. */
export function searchFor(query) {
  const tests = fold(query).split(/\s+and\s+/).map((part) => {
    const [, name, value] = part.match(/^\s*([^<>=]+?)\s*=\s*(.+?)\s*$/) ?? [];
    const words = wordsOf(part);
    return (rule) => {
      const on = name ? rule.conditions.filter(({ feature }) => fold(feature) === name) : [];
      if (on.length) return on.every((condition) => admits(condition, value));
      const own = words.length ? wordsOf(`${rule.id} ${rule.text}`) : [];
      // A word may still be being typed, but a number or an id is whole.
      const fits = (word, each) => each === word || (!name && !/\d/.test(word) && each.startsWith(word));
      if (name) return own.join(" ").concat(" ").includes(` ${words.join(" ")} `);
      return words.every((word) => own.some((each) => fits(word, each)));
    };
  });
  return (rule) => tests.every((test) => test(rule));
}
