/** `openDataset`, `openShards`, `createAudit` and `createGauge`: they check what the caller gave, and load the rules of datasets. */

import { type HubMachine, makeBindings, type Rules } from "#dataset-bindings";
import { faultOf } from "../faults.js";
import { plainOptions } from "../fetch.js";
import type { MainHost } from "../hosts/host.js";
import * as is from "../options.js";
import { checkFileSize } from "../read.js";
import { recipeRules } from "../recipe.js";
import { bytesOf } from "../tensors.js";
import type { Audit, AuditOptions, DatasetInput, DatasetInputs, DatasetOptions, Recipe } from "../types.js";
import { ListedDataset } from "./dataset.js";
import { Files } from "./files.js";
import { gaugeOf } from "./gauge.js";
import { ruled, run } from "./job.js";
import type { Wasm } from "./lazy.js";
import { Decoder } from "./parquet.js";
import { blobScratch } from "./scratch.js";
import { ListedShards } from "./shards.js";
import { type Setup, Stores } from "./stores.js";

const MAX_TOKEN_FILE_BYTES = 1 << 16;

const isList = (value: unknown): value is Iterable<unknown> =>
  typeof value === "object" && value !== null && Symbol.iterator in value;
const isFile = (value: unknown): value is File =>
  value instanceof Blob && typeof (value as File).name === "string";

const optionRules: is.Rules<DatasetOptions> = {
  imageColumn: is.text,
  parts: ["a list of names", (names) => Array.isArray(names) && names.every((it) => typeof it === "string")],
  parseJson: is.boolean,
  ...is.targetRules,
  labels: is.boolean,
  config: is.text,
  split: is.text,
  cache: is.either(is.text, is.boolean),
  cacheBytes: is.whole(0),
  lazy: is.boolean,
  patience: is.seconds,
  onFetch: is.callback,
  openFile: is.callback,
  files: ["a list of Files", isList],
  fetch: recipeRules.fetch,
  hub: recipeRules.hub,
  signal: is.signal,
  wasmUrl: is.place,
  datasetWasmUrl: is.place,
};

function locate(input: string | URL, host: MainHost): { path: string } | { url: string } {
  if (/^(hf|s3):\/\//i.test(String(input))) return { url: String(input) };
  if (typeof input === "string" && /^https?:\/\//i.test(input)) return { url: input };
  const place = host.locate(input);
  if ("path" in place) return { path: host.disk?.spell(place.path) ?? place.path };
  is.refuse(!/^https?:/.test(place.url), "a data: or blob: URL has no name to tell its kind by; pass a File");
  // Making a URL absolute escapes a pattern's braces.
  return { url: place.url.replaceAll("%7B", "{").replaceAll("%7D", "}") };
}

/** In a list, the Files of a folder that was picked stand for that folder. */
function layOut(given: DatasetInputs, { files: beside = [], openFile }: DatasetOptions, host: MainHost) {
  const [inputs, others] = [isList(given) ? [...given] : [given as DatasetInput], [...beside]];
  const known = (input: unknown) => typeof input === "string" || input instanceof URL || isFile(input);
  const why = "a dataset's input is a path, a URL or a File; give a Blob a name with new File([blob], name)";
  is.refuse(!inputs.every(known) || !others.every(isFile), why);
  is.refuse(inputs.length === 0, "there are no inputs");
  const located = inputs.map((input) => (isFile(input) ? input : locate(input, host)));
  const paths = located.flatMap((input) => (!isFile(input) && "path" in input ? input.path : []));
  const [files, folders] = [new Files(paths, openFile), new Set<string>()];
  const places = located.flatMap((input) => {
    if (!isFile(input)) return input;
    const path = files.add(input);
    if (!isList(given) || !input.webkitRelativePath) return { path };
    const folder = path.split("/")[0] as string;
    return !folders.has(folder) && folders.add(folder) ? { path: folder } : [];
  });
  for (const file of others) files.add(file);
  // A table that came as a File may be a stranger's, and reaches the disk only if the caller named a path too.
  const disk = paths.length > 0 ? host.disk : undefined;
  return { places, diskOf: (path: string) => (disk && !files.holds(path) ? disk : files) };
}

function machineOf({ hub }: DatasetOptions, host: MainHost): HubMachine {
  const given: Record<string, string | undefined> = { HF_ENDPOINT: hub?.endpoint, HF_TOKEN: hub?.token };
  return {
    variable: (name) => given[name] ?? host.variable(name),
    read(path) {
      try {
        return host.readFile(path, (bytes) => checkFileSize(bytes, MAX_TOKEN_FILE_BYTES));
      } catch (error) {
        return JSON.stringify(faultOf(error));
      }
    },
  };
}

/** An instance of its own, whose memory goes when its holder does. */
export async function loadRules(host: MainHost, wasm: Wasm, { datasetWasmUrl }: AuditOptions) {
  const module = await wasm.compile(host, datasetWasmUrl ?? host.datasetWasmUrl(), "datasetWasmUrl");
  const rules = makeBindings();
  await rules.default({ module_or_path: module });
  rules.reportPanics();
  return rules;
}

async function prepare(host: MainHost, wasm: Wasm, input: DatasetInputs, options: DatasetOptions) {
  is.check(options, optionRules);
  const { imageColumn, parts, labels, config, split, fetch: given, signal, onFetch } = options;
  const { places, diskOf } = layOut(input, options, host);
  const fetch = typeof given === "function" ? given : plainOptions(given);
  const [{ bindings: rust }, rules] = await Promise.all([
    wasm.mainInstance(host, options.wasmUrl),
    loadRules(host, wasm, options),
  ]);
  const { target, task, boxFormat, objectMasks } = options;
  const wanted = { target, task, box_format: boxFormat, object_masks: objectMasks };
  const settings = JSON.stringify({
    ...wanted,
    image_column: imageColumn,
    parts,
    parse_json: options.parseJson,
    labels,
    config,
    split,
  });
  const patience = new rust.Patience(options.patience);
  const [{ disk }, { cache, cacheBytes }, machine] = [host, options, machineOf(options, host)];
  is.refuse(cache && !disk, "cache is for Node; a page has no disk");
  const folder = typeof cache === "string" && cache ? disk?.absolute(cache) : cache;
  const caching = JSON.stringify({ cache: folder, cache_bytes: cacheBytes });
  const useCache = (rules: Rules) => disk && ruled(() => rules.useCache(caching, machine, disk.user()));
  const decoding = async () => {
    const rules = await loadRules(host, wasm, options);
    useCache(rules);
    return rules;
  };
  const setup: Setup = {
    rust,
    rules,
    fetch,
    patience,
    onFetch,
    diskOf,
    settings,
    decoder: new Decoder(decoding),
    scratch: disk?.scratch ?? blobScratch,
    hasDisk: Boolean(disk),
    cache: useCache(rules) ? disk?.cache : undefined,
    machine,
  };
  return { setup, signal, inputs: JSON.stringify(places), settings };
}

export async function openDataset(host: MainHost, wasm: Wasm, input: DatasetInputs, options: DatasetOptions) {
  const { setup, signal, inputs, settings } = await prepare(host, wasm, input, options);
  const job = setup.rules.Listing[options.lazy ? "start" : "open"](inputs, settings);
  const all = JSON.stringify({ ...JSON.parse(settings), split: "all" });
  const whole = () => ListedDataset.list(setup.rules.Listing.open(inputs, all), setup, signal);
  return Object.assign(await ListedDataset.list(job, setup, signal), { whole });
}

export async function openShards(host: MainHost, wasm: Wasm, input: DatasetInputs, options: DatasetOptions) {
  is.refuse(options.lazy, "lazy is for openDataset; a stream opens its shards as it reaches them");
  const { setup, signal, inputs, settings } = await prepare(host, wasm, input, options);
  const finding = run(setup.rules.ShardStream.open(inputs, settings), new Stores(setup).listing(signal));
  return new ListedShards(await finding.finally(() => signal?.throwIfAborted()), setup);
}

export async function createAudit(host: MainHost, wasm: Wasm, options: AuditOptions): Promise<Audit> {
  is.check(options, { datasetWasmUrl: is.place });
  const audit = new (await loadRules(host, wasm, options)).Audit();
  return {
    add(index, { info, picture }) {
      is.check({ index }, { index: is.whole(0) }, ["index"]);
      if (!info || !picture) throw new TypeError("an audit takes an outcome that loaded with picture: true");
      return (
        JSON.parse(ruled(() => audit.add(index, JSON.stringify(info), bytesOf(picture.data)))) ?? undefined
      );
    },
  };
}

export async function createGauge(host: MainHost, wasm: Wasm, recipe: Recipe, options: AuditOptions) {
  is.check({ ...options, recipe }, { recipe: is.object, datasetWasmUrl: is.place }, ["recipe"]);
  return gaugeOf(await loadRules(host, wasm, options), recipe);
}
