// The one call that gives what the page shows. It reads all of its inputs alike, so it says what it has to leave out.

import { SHOWS } from "../data/fields.ts";
import { byKind, isPlain } from "../data/kinds.ts";
import type { Source } from "../data/source.ts";
import { listOf } from "../format.ts";

const namesOf = (sources: Source[]) => listOf(sources.flatMap(({ origin }) => origin.inputs));

const kindsOf = ({ origin: { inputs, files, isRemote } }: Source) =>
  files instanceof Map || isRemote ? byKind(inputs, files instanceof Map ? files : new Map()) : [];

/** A source that has nothing to choose is read the same whatever column or config is named. */
function optionsOf(source: Source) {
  const { reading, about } = source;
  const hasColumns = !kindsOf(source).every(([kind]) => isPlain(kind) || kind === "zip");
  return {
    config: about.configs.length ? reading.config : undefined,
    split: reading.split,
    imageColumn: hasColumns ? reading.column : undefined,
    task: reading.task === "none" ? "" : reading.task,
    target: source.wanted.target ?? "",
    boxFormat: source.wanted.boxFormat ?? "",
    objectMasks: source.wanted.objectMasks ?? false,
  };
}

/** The first source, and those that can be read in its way. */
export function oneCall(sources: Source[]) {
  const common: Partial<ReturnType<typeof optionsOf>> = {};
  const joins = (source: Source) => {
    const own = Object.entries(optionsOf(source)).filter(([, value]) => value !== undefined);
    const agrees = own.every(([name, value]) => (Reflect.get(common, name) ?? value) === value);
    return agrees && Object.assign(common, Object.fromEntries(own));
  };
  const taken = sources.filter(joins);
  const [leftOut, labelled] = [
    sources.filter((it) => !taken.includes(it)),
    taken.filter((it) => it.about.labels),
  ];
  const takesAll = !common.split && taken.some(({ about }) => about.needsSplit);
  const labels = labelled.length > 0 && labelled.length === taken.length;
  const notes = [
    leftOut.length > 0 &&
      `One call reads all of its inputs alike, so these leave out ${namesOf(leftOut)}, and their batches are not those of the page.`,
    labelled.length > 0 &&
      !labels &&
      `One call takes folders' names as labels for all of its inputs or for none, so these give ${namesOf(labelled)} no labels.`,
    !common.task &&
      taken.some(({ context, fieldNames }) => !context.task && fieldNames.value.includes(SHOWS)) &&
      "This model takes no boxes or masks, so these look for none. To load them, choose the targets under “How to read it”.",
    takesAll && "They take all splits together. To train, choose one split in the sidebar.",
  ];
  const options = {
    ...common,
    split: takesAll ? "all" : common.split,
    labels,
    parseJson: taken.some(({ fieldNames }) => fieldNames.value.some((name) => /(^|\.)json\./.test(name))),
  };
  return { taken, options, notes: notes.filter((note) => typeof note === "string") };
}
