/** All that the default download knows of datasets. The rest is dist/datasets.js, which loads on first use. */

import type { MainHost } from "../hosts/host.js";
import type { AuditOptions, DatasetInputs, DatasetOptions, Recipe } from "../types.js";
import { compile, mainInstance } from "../wasm.js";
import type { ListedDataset } from "./dataset.js";
import type { ListedShards } from "./shards.js";

/** Handed over, since a copy of them in the other bundle would compile each module again. */
const wasm = { compile, mainInstance };
export type Wasm = typeof wasm;

export const isDataset = (value: unknown): value is ListedDataset => Object(value).listed === "samples";
export const isShards = (value: unknown): value is ListedShards => Object(value).listed === "shards";

/** A picker's list of Files may be emptied while the code loads. */
const asItIsNow = <T>(value: T) =>
  value && typeof value === "object" && Symbol.iterator in value
    ? ([...(value as Iterable<unknown>)] as T)
    : value;

async function load(input: DatasetInputs, options: DatasetOptions = {}) {
  const given = [asItIsNow(input), { ...options, files: asItIsNow(options.files) }] as const;
  return { given, code: await import("./datasets.js") };
}

export async function openDataset(host: MainHost, input: DatasetInputs, options?: DatasetOptions) {
  const { code, given } = await load(input, options);
  return code.openDataset(host, wasm, ...given);
}

export async function openShards(host: MainHost, input: DatasetInputs, options?: DatasetOptions) {
  const { code, given } = await load(input, options);
  return code.openShards(host, wasm, ...given);
}

/** An instance of the rules of datasets. */
export async function loadRules(host: MainHost, options: AuditOptions) {
  return (await import("./datasets.js")).loadRules(host, wasm, options);
}

export async function createAudit(host: MainHost, options: AuditOptions = {}) {
  return (await import("./datasets.js")).createAudit(host, wasm, options);
}

export async function createGauge(host: MainHost, recipe: Recipe, options: AuditOptions = {}) {
  return (await import("./datasets.js")).createGauge(host, wasm, recipe, options);
}
