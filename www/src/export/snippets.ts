// Writes the page's inputs and settings as a command, a Node script and a Rust program.

import type { Choice } from "../data/model.ts";

export interface Snippet {
  title: string;
  note: string;
  code: string;
}

export interface Job extends Omit<Choice, "model"> {
  inputs: string[];
  split: string;
  column: string;
  labels: boolean;
  /** A recipe's name, a path or an address. */
  recipe: string;
  batchSize: number;
  prefetch: number;
  shuffle: number | undefined;
  /** It is named, since a browser's default is not that of other hosts. */
  window: number | undefined;
  dropLast: boolean;
}

/** Control characters in a name could act in the terminal or editor that the snippet is pasted into. */
const UNPRINTABLE = /[\p{C}\p{Zl}\p{Zp}]/gu;

/** A string literal of both JavaScript and Rust. */
function literal(text: string): string {
  const escaped = text.replace(/["\\]/g, "\\$&");
  return `"${escaped.replace(UNPRINTABLE, (one) => `\\u{${one.codePointAt(0)?.toString(16)}}`)}"`;
}

function shellWord(word: string): string {
  if (/^[\w./:-]+$/.test(word)) return word;
  const octal = (one: string) =>
    [...new TextEncoder().encode(one)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`);
  return `'${word.replaceAll("'", `'\\''`).replace(UNPRINTABLE, (one) => `'$'${octal(one).join("")}''`)}'`;
}

type Options = Record<string, string | number | boolean | undefined>;

/** The options that are set. Only a seed means something by 0. */
const given = (options: Options) =>
  Object.entries(options).filter(([name, value]) => value || (name === "shuffle" && value === 0));

/** On one line if they fit, and otherwise one on each. */
function list(items: string[], indent: string, outer = ""): string {
  const line = items.join(", ");
  return line.length <= 70
    ? line
    : `\n${items.map((item) => `${outer}${indent}${item},\n`).join("")}${outer}`;
}

function command(job: Job): string {
  const flags = (options: Options) =>
    given(options)
      .map(([name, value]) => {
        const word = shellWord(String(value));
        return value === true ? `--${name}` : `--${name}${/^'?-/.test(word) ? "=" : " "}${word}`;
      })
      .join(" ");
  // The command would take these for an option or a list.
  const inputs = job.inputs.map((input) => shellWord(/^[-@]/.test(input) ? `./${input}` : input));
  const lines = [
    `${job.hub && `HF_ENDPOINT=${shellWord(job.hub)} `}patchfeed export ${inputs.join(inputs.length > 4 ? " \\\n  " : " ")}`,
    flags({ out: "out", split: job.split, "image-column": job.column, labels: job.labels }),
    flags({
      recipe: job.recipe,
      "patch-size": job.patch,
      "max-seq-len": job.budget,
      resampler: job.resampler,
      "random-crop": job.crop && 0.08,
      flip: job.flip && 0.5,
    }),
    flags({
      "batch-size": job.batchSize,
      shuffle: job.shuffle,
      window: job.window,
      "drop-last": job.dropLast,
    }),
  ];
  return lines.join(" \\\n  ");
}

function javascript(job: Job): string {
  const { hub, recipe, resampler, batchSize, shuffle, window, dropLast, prefetch } = job;
  const object = (options: Options) => {
    const entries = given(options).map(([name, value]) => `${name}: ${value}`);
    return entries.length ? `{ ${entries.join(", ")} }` : "";
  };
  const text = (value: string) => value && literal(value);
  const mirror = object({ endpoint: text(hub) });
  const reading = object({
    split: text(job.split),
    imageColumn: text(job.column),
    labels: job.labels,
    hub: mirror,
  });
  const pool = object({
    recipe: text(recipe),
    patchSize: job.patch,
    maxSeqLen: job.budget,
    resampler: text(resampler),
    augment: object({ randomResizedCrop: job.crop, horizontalFlip: job.flip && 0.5 }),
    hub: mirror,
  });
  return `import { createPool, openDataset } from "patchfeed";

const dataset = await openDataset([${list(job.inputs.map(literal), "  ")}]${reading && `, ${reading}`});
const pool = await createPool(${pool});
for await (const batch of pool.loader(dataset, ${object({ batchSize, shuffle, window, dropLast, prefetch })})) {
  for (const { key, stage, message } of batch.errors) console.error(key, stage, message);
  for (const [name, tensor] of Object.entries(batch.tensors)) console.log(name, tensor.dims);
  console.log(batch.keys);
}
await pool.close();`;
}

function rust(job: Job): string {
  const calls = (options: Options, suffix = "") =>
    given(options)
      .map(([name, value]) => `.${name}(${value})${suffix}`)
      .join("");
  const resampler =
    job.resampler && `Resampler::${job.resampler.replace(/^./, (first) => first.toUpperCase())}`;
  const recipe = [
    calls({ patch_size: job.patch, max_seq_len: job.budget, resampler }, "?"),
    calls({ with: job.crop && "|rules| rules.random_crop = Some(Default::default())" }, "?"),
    calls({ with: job.flip && "|rules| rules.flip = 0.5" }, "?"),
  ];
  const names = `Dataset, DatasetOptions, Images, Loader, Padding, Pool, Recipe, ${resampler && "Resampler, "}Samples`;
  return `use patchfeed::{${names}};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = DatasetOptions::default()${calls({ split: job.split && literal(job.split), image_column: job.column && literal(job.column), labels: job.labels })};
    let dataset = Dataset::open_with([${list(job.inputs.map(literal), "    ", "    ")}], &options)?;
    let recipe = Recipe::resolve(${literal(job.recipe)})?${recipe.filter(Boolean).join("\n        ")};
    let pool = Pool::builder().build(Samples::new(Images::new(recipe.clone())))?;
    let order = dataset.order()${calls({ shuffle: job.shuffle, window: job.window })};
    let mut loader = Loader::builder(pool, order)${calls({ batch_size: job.batchSize, drop_last: job.dropLast, prefetch: job.prefetch })}.start()?;
    for batch in loader.epoch() {
        let batch = batch?;
        batch.errors.iter().for_each(|error| eprintln!("{error}"));
        let items = Vec::from_iter(batch.items.into_iter().map(|item| item.patches));
        for (name, tensor) in recipe.collate(&items, Padding::Budget)? {
            println!("{name} {:?}", tensor.shape());
        }
        println!("{:?}", Vec::from_iter(batch.keys.iter().map(|sample| sample.key())));
    }
    Ok(())
}`;
}

export function snippets(job: Job): Snippet[] {
  const needs = `src/main.rs, with the features http and parquet${job.hub && ", and HF_ENDPOINT set as above"}`;
  return [
    { title: "Command line", note: "Writes safetensors", code: command(job) },
    { title: "JavaScript", note: "An ES module for Node", code: javascript(job) },
    { title: "Rust", note: needs, code: rust(job) },
  ];
}
