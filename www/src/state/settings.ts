// Everything that the user has chosen. The page's address holds it, so a link, Back and a reload all restore it.

import { computed, type ReadonlySignal, signal } from "@preact/signals";
import type { Choice } from "../data/model.ts";
import { KINDS, type Query } from "../data/query.ts";
import { AUTOMATIC, type Reading } from "../data/source.ts";
import type { Place } from "../data/stepper.ts";
import { notify } from "./notices.ts";

export const VIEWS = ["Pictures", "Summary", "Checks", "Batches", "Code"] as const;

export const NO_FILTER = { find: "", show: "all", stage: "", bin: "", within: "" } as const;
/** Zero, nothing and false keep the recipe's own value. */
export const NO_OVERRIDES = {
  ...({ patch: 0, budget: 0, resampler: "", crop: false, flip: false } as const),
  ...({ augment: "", mixup: false, cutmix: false, clip: false, frames: "" } as const),
};
export const FRAMES = ["2", "4", "8", "16", "32", "64", "all"];
export const FIRST_BATCH = { epoch: 0, batch: 0 };

export interface Addressed extends Reading {
  /** Addresses that were added together, one a line. */
  address: string;
}

export interface Settings extends Query, Choice, Place {
  source: Addressed[];
  /** A second model, for the detail view. */
  compare: string;
  view: (typeof VIEWS)[number];
  lines: boolean;
  /** The picture in the detail view: its source and index, and its key, which finds it if the index has shifted. */
  open: string;
  key: string;
  batchSize: number;
  prefetch: number;
  shuffle: boolean;
  seed: number;
  dropLast: boolean;
}

export const DEFAULTS: Settings = {
  source: [],
  hub: "",
  model: "jtp3",
  ...NO_OVERRIDES,
  compare: "",
  view: "Pictures",
  ...NO_FILTER,
  sort: "order",
  descending: false,
  group: "",
  lines: false,
  open: "",
  key: "",
  ...FIRST_BATCH,
  batchSize: 8,
  prefetch: 2,
  shuffle: true,
  seed: 42,
  dropLast: false,
};

export const RANGES = {
  patch: { min: 1, max: 256 },
  budget: { min: 1, max: 16384 },
  batchSize: { min: 1, max: 64 },
  prefetch: { min: 1, max: 16 },
  epoch: { min: 0, max: 1e6 },
  batch: { min: 0, max: 1e9 },
  seed: { min: 0, max: Number.MAX_SAFE_INTEGER },
};

const CHOICES: Record<string, readonly string[]> = {
  resampler: ["pillow", "pillow12", "torchvision"],
  frames: FRAMES,
  view: VIEWS,
  show: Object.keys(KINDS),
};

/** The value that `text` spells, or nothing if the setting cannot have it. */
function parseOne(name: keyof Settings, text: string) {
  if (typeof DEFAULTS[name] === "boolean")
    return text === "true" ? true : text === "false" ? false : undefined;
  if (name === "hub") return /^https?:\/\/[^\s]+$/i.test(text) ? text : undefined;
  if (!(name in RANGES)) return (CHOICES[name]?.includes(text) ?? true) ? text : undefined;
  const { min, max } = RANGES[name as keyof typeof RANGES];
  return /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined;
}

function readAddress(): Settings {
  const given = new URLSearchParams(location.hash.slice(1));
  const [found, refused] = [{ ...DEFAULTS, source: [] as Addressed[] }, [] as string[]];
  for (const [name, text] of given) {
    const last = found.source.at(-1);
    if (name === "source") {
      if (!found.source.some(({ address }) => address === text))
        found.source.push({ ...AUTOMATIC, address: text });
      continue;
    }
    // How a source is read follows its address.
    if (last && Object.hasOwn(AUTOMATIC, name) && (name !== "labels" || /^(on|off)$/.test(text))) {
      last[name as keyof Reading] = text;
      continue;
    }
    const value = Object.hasOwn(DEFAULTS, name) ? parseOne(name as keyof Settings, text) : undefined;
    if (value === undefined) refused.push(`${name}=${text}`);
    else Object.assign(found, { [name]: value });
  }
  notify(
    "address",
    refused.length ? `The page cannot use this part of its address: ${refused.join(", ")}` : "",
  );
  return found;
}

/** It is all in the fragment, which the page's own host never sees. */
function addressOf(chosen: Settings): string {
  const spell = (value: unknown) =>
    encodeURIComponent(String(value).toWellFormed()).replace(/%2F|%3A/g, decodeURIComponent);
  const { source, ...rest } = chosen;
  const pairs = [
    ...source.flatMap(({ address, ...how }) =>
      Object.entries({ source: address, ...how }).filter(([, text]) => text),
    ),
    ...Object.entries(rest).filter(([name, value]) => value !== DEFAULTS[name as keyof Settings]),
  ].map(([name, value]) => `${name}=${spell(value)}`);
  return location.pathname + location.search + (pairs.length ? `#${pairs.join("&")}` : "");
}

const current = signal(readAddress());
export const settings: ReadonlySignal<Settings> = current;

addEventListener("popstate", () => {
  current.value = readAddress();
});

/** A change that is one of many, such as a typed letter, should `amend` the last step of the history. */
export function update(change: Partial<Settings>, how?: "amend"): void {
  const next = { ...current.peek(), ...change };
  const address = addressOf(next);
  if (address === addressOf(current.peek())) return;
  history[how ? "replaceState" : "pushState"](null, "", address);
  notify("address", "");
  current.value = next;
}

/** Some of the settings, as an object that stays the same until one of those changes. */
export function part<Name extends keyof Settings>(...names: Name[]): ReadonlySignal<Pick<Settings, Name>> {
  const json = computed(() =>
    JSON.stringify(Object.fromEntries(names.map((name) => [name, current.value[name]]))),
  );
  return computed(() => JSON.parse(json.value));
}

/** Replaces the filters, and shows the pictures that pass. */
export function filter(filters: Partial<Query>): void {
  update({ ...NO_FILTER, ...filters, view: "Pictures" });
}
