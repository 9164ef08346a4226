// Makes sources of what a drop, a pick or a paste held.

import { batch } from "@preact/signals";
import type { Found, Item } from "../data/inputs.ts";
import { byKind, isPlain, TABLE } from "../data/kinds.ts";
import { type Files, likeness, pathsOf, topOf } from "../data/repeats.ts";
import { SAMPLES } from "../data/samples.ts";
import { AUTOMATIC, type Source } from "../data/source.ts";
import { messageOf, numbered, plural } from "../format.ts";
import { chooseDropped } from "./models.ts";
import { notify } from "./notices.ts";
import { settings, update } from "./settings.ts";
import { CLOSED, filesOf, localOrigin, open, replace, replaceSources, sources } from "./sources.ts";

/** Items by the names that they have in the page. */
type Named = Map<string, Item>;

const filesIn = (named: Named): Files => new Map([...named].flatMap(([name, item]) => pathsOf(item, name)));
const allFiles = (): Files => new Map(sources.value.flatMap((source) => [...filesOf(source)]));

/** `files`, with these items in the place of what had their names. */
const withItems = (files: Files, named: Named): Files =>
  new Map([...[...files].filter(([path]) => !named.has(topOf(path))), ...filesIn(named)]);

const reopened = (source: Source, named: Named) =>
  open(localOrigin(source.origin.inputs, withItems(filesOf(source), named)), source.reading);

/** Each item is new, and gets a name of its own; or is there already, and may have changed. */
async function sortOut(items: Item[]) {
  const present = allFiles();
  const taken = new Set([...present.keys()].map(topOf));
  const sorted = { other: new Map(), changed: new Map(), same: new Map() } satisfies Record<string, Named>;
  for (const item of items) {
    const tried = new Set<string>();
    for (;;) {
      const name = numbered(item.name, (name) => tried.has(name));
      const found = taken.has(name) ? await likeness(item, name, present) : undefined;
      tried.add(name);
      if (found === "other") continue;
      sorted[found ?? "other"].set(name, item);
      taken.add(name);
      break;
    }
  }
  return sorted as Record<keyof typeof sorted, Named>;
}

const isTable = ({ origin }: Source) => !origin.isRemote && origin.inputs.some((input) => TABLE.test(input));

/** Offers the items to each table that lacks pictures, and gives the names of those that one of them names. */
async function offerToTables(named: Named): Promise<Set<string>> {
  const [offered, claimed] = [filesIn(named), new Set<string>()];
  for (const table of offered.size ? sources.value.filter(isTable) : []) {
    await table.listAll();
    if (table.entries.length && table.entries.every(({ key }) => filesOf(table).has(key))) continue;
    const trial = reopened(table, named);
    await trial.listAll();
    const found = trial.entries.filter(({ key }) => offered.has(key) && !filesOf(table).has(key));
    for (const { key } of found) claimed.add(topOf(key));
    // One that asks for its column may name them once it has that.
    if ((found.length || !table.entries.length) && sources.value.includes(table)) replace(table, trial);
    else trial.release();
  }
  return claimed;
}

/** One for each kind. Beside a table, pictures and folders are there for it to name, under their own names. */
async function localSources(fresh: Named, all: Item[]): Promise<Source[]> {
  const kinds = byKind([...fresh.keys()], filesIn(fresh));
  const only = (names: string[]): Named => new Map(names.map((name) => [name, fresh.get(name) as Item]));
  const beside: Named = new Map(all.filter(({ name }) => !TABLE.test(name)).map((item) => [item.name, item]));
  const hasTable = [...fresh.keys()].some((name) => TABLE.test(name));
  const plain = kinds.flatMap(([kind, names]) => (isPlain(kind) ? names : []));
  const isUsed = hasTable ? new Set(plain) : await offerToTables(only(plain));
  return kinds.flatMap(([kind, names]) => {
    const inputs = names.filter((name) => !isUsed.has(name));
    if (!inputs.length) return [];
    const around = TABLE.test(`.${kind}`)
      ? withItems(allFiles(), beside)
      : filesIn(only(isPlain(kind) ? [] : plain));
    return open(localOrigin(inputs, withItems(around, only(inputs))));
  });
}

function mention(start: string, names: string[]): string[] {
  const more = names.length > 1 ? ` and ${plural(names.length - 1, "other")}` : "";
  return names.length ? [`${start}: ${names[0]}${more}.`] : [];
}

/** The samples make way for anything else. */
async function take({ items, addresses, model, problems }: Found): Promise<void> {
  const { other, changed, same } = await sortOut(items);
  const local = await localSources(other, items);
  const present = new Set(sources.value.flatMap(({ origin }) => (origin.isRemote ? origin.inputs : [])));
  const repeats = local.some(isTable) ? [] : [...same.keys()];
  const fresh = addresses.filter((address) =>
    present.has(address) ? !repeats.push(address) : present.add(address),
  );
  batch(() => {
    const again = [
      ...mention("Already in the dataset, so not added again", repeats),
      ...mention("Already in the dataset, and now read again", [...changed.keys()]),
    ];
    notify("input", [...problems.slice(0, 3), ...again].join(" "));
    const renewed = sources.value.map((source) => {
      const tops = new Set(changed.size ? [...filesOf(source).keys()].map(topOf) : []);
      const own: Named = new Map([...changed].filter(([name]) => tops.has(name)));
      return own.size ? reopened(source, own) : source;
    });
    if (local.length || changed.size) replaceSources([...renewed, ...local]);
    if (local.length || fresh.length) {
      const others = settings.value.source.filter(({ address }) => address !== SAMPLES);
      const remote = byKind(fresh, new Map()).map(([, lines]) => ({
        ...AUTOMATIC,
        address: lines.join("\n"),
      }));
      update({ source: [...others, ...remote], ...CLOSED });
    }
  });
  if (model) await chooseDropped(model);
}

let last = Promise.resolve();

/** Adds to the dataset, after whatever came before. */
export function add(found: Found | Promise<Found>): void {
  last = last.then(async () => take(await found)).catch((error) => notify("input", messageOf(error)));
}
