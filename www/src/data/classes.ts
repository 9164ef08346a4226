// How many samples of each class each split has, and the classes that would spoil training.

import { classNamesOf, comparable, compareValues, fieldTexts, splitOf } from "./fields.ts";
import type { Entry, Source } from "./source.ts";

/** A class is rare if the median class has over so many times its samples. */
export const RARE = 10;

/** What stands in a list of names where no class has that number. */
const GAP = "N/A";

export interface Class {
  name: string;
  /** The field that it is a value of. */
  field: string;
  /** In each split. */
  counts: number[];
  total: number;
}

export interface Census {
  /** One with no name, where the dataset has none. */
  splits: string[];
  /** The samples in each split, and those of them that have no class. */
  sizes: number[];
  unlabelled: number[];
  classes: Class[];
}

/** A class that the dataset names is there even if no sample has it. */
export function takeCensus(sources: Source[]): Census {
  const declared = sources.flatMap(({ about, reading }) => reading.split || about.splits);
  const census: Census = { splits: [], sizes: [], unlabelled: [], classes: [] };
  const classes = new Map<string, Class>();
  const columnOf = (split: string) => {
    if (census.splits.includes(split)) return census.splits.indexOf(split);
    for (const counts of [census.sizes, census.unlabelled]) counts.push(0);
    return census.splits.push(split) - 1;
  };
  const classOf = (name: string, field: string) => {
    const found = classes.get(name) ?? { name, field, counts: [], total: 0 };
    classes.set(name, found);
    return found;
  };
  const bump = (counts: number[], at: number) => {
    counts[at] = (counts[at] ?? 0) + 1;
  };
  const add = (entry: Entry, field?: string) => {
    const [column, names] = [columnOf(splitOf(entry)), new Set(field ? fieldTexts(entry, field) : [])];
    names.delete("");
    bump(census.sizes, column);
    if (!names.size) bump(census.unlabelled, column);
    for (const name of names) {
      const found = classOf(name, field as string);
      found.total++;
      bump(found.counts, column);
    }
  };

  declared.forEach(columnOf);
  for (const source of sources) {
    const { classField: field, entries } = source;
    for (const name of (field && classNamesOf(source, field)) || [])
      if (name !== GAP) classOf(name, field as string);
    for (const entry of entries) add(entry, field);
  }
  for (const found of classes.values()) found.counts = census.splits.map((_, at) => found.counts[at] ?? 0);
  census.classes = [...classes.values()].sort((a, b) =>
    compareValues(comparable(a.name), comparable(b.name)),
  );
  return census;
}

export function rareIn({ classes }: Census): Class[] {
  const present = classes.filter(({ total }) => total > 0).sort((a, b) => a.total - b.total);
  const median = present[present.length >> 1]?.total ?? 0;
  return present.filter(({ total }) => total * RARE < median);
}

/** For each split, the classes that it lacks. One that has no labels at all, as a test split may, lacks none. */
export const missingIn = ({ splits, sizes, unlabelled, classes }: Census): Class[][] =>
  splits.map((_, at) => (sizes[at] === unlabelled[at] ? [] : classes.filter(({ counts }) => !counts[at])));
