// Which entries the grid shows, in what order and in which groups.

import { inBin, parseBin } from "./bins.ts";
import { type Comparable, comparable, compareValues, fieldText, splitOf } from "./fields.ts";
import { finder } from "./finder.ts";
import { compareKeys } from "./inputs.ts";
import { type Loaded, type Measure, measures, Totals } from "./measures.ts";
import type { Entry } from "./source.ts";
import type { Result, Survey } from "./survey.ts";

type Test = (entry: Entry, result: Result | undefined, survey: Survey) => boolean;

const loaded =
  (test: (item: Loaded) => unknown): Test =>
  (_, result) =>
    Boolean(result?.ok && test(result));

export const KINDS = {
  all: () => true,
  loaded: loaded(() => true),
  failed: (_, result) => result?.ok === false,
  flat: loaded(({ flat }) => flat),
  duplicate: (entry, _, survey) => survey.duplicateOf(entry) !== undefined,
  leaked: (entry, _, survey) => survey.splitsOf(entry).size > 1,
  lost: loaded(({ lost }) => lost),
  padded: loaded(measures.padding),
  cropped: loaded(measures.cropped),
  turned: loaded(({ orientation }) => orientation !== 1),
  profile: loaded(({ profile }) => profile),
  alpha: loaded(({ alpha }) => alpha),
} satisfies Record<string, Test>;

export interface Query {
  /** Part of a key or a field, in any letter case; or a comparison, such as `label=cat` or `score>0.5`. */
  find: string;
  show: keyof typeof KINDS;
  /** The stage at which they failed. */
  stage: string;
  bin: string;
  /** The split that they are in. */
  within: string;
  /** `order`, `name`, `cause`, a measure, or `field:NAME`. */
  sort: string;
  descending: boolean;
  /** A field's name. */
  group: string;
}

export interface Group {
  value: string;
  entries: Entry[];
  failed: number;
  totals: Totals;
}

export const isFiltered = ({ find, show, stage, bin, within }: Query) =>
  Boolean(find.trim() || show !== "all" || stage || bin || within);

function sortValue(sort: string, entry: Entry, result?: Result): Comparable {
  if (sort.startsWith("field:")) return comparable(fieldText(entry, sort.slice("field:".length)));
  if (sort === "name") return entry.key;
  if (sort === "cause") return result?.ok === false ? `${result.error.stage} ${result.error.message}` : "";
  return result?.ok && Object.hasOwn(measures, sort) ? measures[sort as Measure](result) : "";
}

/** Entries that lack what they are sorted by come last, in either direction. */
function sorted(entries: Entry[], { results }: Survey, { sort, descending }: Query): Entry[] {
  if (sort === "order") return descending ? entries.toReversed() : entries;
  const ranked = entries.map((entry) => ({ entry, value: sortValue(sort, entry, results.get(entry)) }));
  const lacks = (value: unknown) => Number(value === "");
  const sign = descending ? -1 : 1;
  ranked.sort(({ value: a }, { value: b }) => lacks(a) - lacks(b) || sign * compareValues(a, b));
  return ranked.map(({ entry }) => entry);
}

/** Without a filter or a sort, it gives `entries` itself. */
export function select(entries: Entry[], survey: Survey, query: Query, fieldNames: string[]): Entry[] {
  if (!isFiltered(query)) return sorted(entries, survey, query);
  const [finds, bin, isKind] = [
    finder(query.find, fieldNames, entries),
    parseBin(query.bin),
    KINDS[query.show] as Test,
  ];
  const passes = (entry: Entry) => {
    const result = survey.results.get(entry);
    if (bin && !(result?.ok && inBin(bin, result))) return false;
    if (query.stage && !(result?.ok === false && result.error.stage === query.stage)) return false;
    if (query.within && splitOf(entry) !== query.within) return false;
    return isKind(entry, result, survey) && finds(entry);
  };
  return sorted(entries.filter(passes), survey, query);
}

/** By the values of a field, with those that have none last. Each group keeps the order of `entries`. */
export function groupBy(entries: Entry[], survey: Survey, name: string): Group[] {
  const groups = [...Map.groupBy(entries, (entry) => fieldText(entry, name))].map(([value, entries]) => {
    const group = { value, entries, failed: 0, totals: new Totals() };
    for (const entry of entries) {
      const result = survey.results.get(entry);
      if (result?.ok) group.totals.add(result);
      else if (result) group.failed++;
      if (survey.duplicateOf(entry)) group.totals.duplicates++;
    }
    return group;
  });
  return groups.sort(
    ({ value: a }, { value: b }) =>
      Number(!a) - Number(!b) || compareValues(comparable(a), comparable(b)) || compareKeys(a, b),
  );
}
