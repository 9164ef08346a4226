// The text of the filter as a test: part of a key or a field, or a comparison such as `label=cat`.

import { comparable, compareValues, fieldText, fieldTexts, fieldValue, plainText } from "./fields.ts";
import type { Entry } from "./source.ts";

const SIGNS: Record<string, (order: number) => boolean> = {
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
};

/** Without the spaces and the quotes around it, which a phone makes curly. */
const bare = (text: string) =>
  text
    .trim()
    .replace(/^["'“‘„](.*)["'”’“]$/s, "$1")
    .trim();
const loosely = (text: string) => bare(text).toLowerCase();

/** A class answers to its name and its number, and a list to each of its values. */
const spellings = (entry: Entry, name: string) => [
  fieldText(entry, name),
  plainText(fieldValue(entry, name)),
  ...fieldTexts(entry, name),
];

/** Letter case and quotes count only where some entry has the very text. */
function equalTo(name: string, wanted: string, among: Entry[]) {
  const exactly = (entry: Entry) => spellings(entry, name).includes(wanted);
  if (among.some(exactly)) return exactly;
  const loose = loosely(wanted);
  return (entry: Entry) => spellings(entry, name).some((text) => loosely(text) === loose);
}

export function finder(find: string, names: string[], among: Entry[]): (entry: Entry) => boolean {
  const text = /^["'“‘][^"'“‘”’]*["'”’]$/.test(find.trim()) ? bare(find) : find.trim();
  // A field's name may hold a sign too.
  for (const { 0: sign, index } of text.matchAll(/!=|[<>]=?|==?/g)) {
    const [left, right] = [text.slice(0, index).trim(), text.slice(index + sign.length).trim()];
    const name = names.find((name) => name === left) ?? names.find((name) => loosely(name) === loosely(left));
    if (name === undefined) continue;
    const [holds, bound] = [SIGNS[sign], comparable(bare(right))];
    if (!holds) {
      const isEqual = equalTo(name, right, among);
      return (entry) => isEqual(entry) === (sign !== "!=");
    }
    return (entry) => {
      const own = typeof bound === "string" ? fieldText(entry, name) : plainText(fieldValue(entry, name));
      return own !== "" && holds(compareValues(comparable(own), bound));
    };
  }
  const part = text.toLowerCase();
  const has = (text: string) => text.toLowerCase().includes(part);
  return (entry) => !part || has(entry.key) || names.some((name) => has(fieldText(entry, name)));
}
