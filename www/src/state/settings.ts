// Everything that the user has chosen. The page's address holds it, so a link, Back and a reload all restore it.

import { computed, type ReadonlySignal, signal } from "@preact/signals";
import type { Resampler } from "patchfeed";
import { KINDS, type Query } from "../data/query.ts";
import { notify } from "./notices.ts";

export const VIEWS = ["Pictures", "Summary", "Batches", "Code"] as const;

export const NO_FILTER = { find: "", show: "all", stage: "", bin: "" } as const;
/** Zero, nothing and false keep the recipe's own value. */
export const NO_OVERRIDES = { patch: 0, budget: 0, resampler: "", crop: false, flip: false } as const;

export interface Settings extends Query {
  /** Each is the addresses that were added together, one a line. */
  source: string[];
  /** A mirror of the hub. */
  hub: string;
  column: string;
  /** Whether folders' names are labels. Left empty, each source chooses. */
  labels: "" | "on" | "off";
  model: string;
  patch: number;
  budget: number;
  resampler: Resampler | "";
  crop: boolean;
  flip: boolean;
  /** A second model, for the detail view. */
  compare: string;
  view: (typeof VIEWS)[number];
  lines: boolean;
  /** The picture in the detail view. */
  open: string;
  batchSize: number;
  prefetch: number;
  shuffle: boolean;
  seed: number;
  dropLast: boolean;
}

export const DEFAULTS: Settings = {
  source: [],
  hub: "",
  column: "",
  labels: "",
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
  seed: { min: 0, max: Number.MAX_SAFE_INTEGER },
};

const CHOICES: Record<string, readonly string[]> = {
  labels: ["on", "off"],
  resampler: ["pillow", "pillow12", "torchvision"],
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
  const [found, refused] = [{ ...DEFAULTS, source: [...new Set(given.getAll("source"))] }, [] as string[]];
  for (const [name, text] of given) {
    if (name === "source") continue;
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
  const pairs = Object.entries(chosen)
    .filter(([name, value]) => value !== DEFAULTS[name as keyof Settings])
    .flatMap(([name, value]) => [value].flat().map((one) => `${name}=${spell(one)}`));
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
  const json = computed(() => JSON.stringify(current.value, names));
  return computed(() => JSON.parse(json.value));
}

/** Replaces the filters, and shows the pictures that pass. */
export function filter(filters: Partial<Query>): void {
  update({ ...NO_FILTER, ...filters, view: "Pictures" });
}
