// Writes the page's settings as a command, a Node script and a Rust program.

import { type Entry, PICTURE_NAME } from "../data/inputs.ts";
import type { LoaderSettings, Settings } from "../state.ts";

export interface Snippet {
  title: string;
  note: string;
  code: string;
}

/** Control characters in a name could act in the terminal or editor that the snippet is pasted into. */
const printable = (name: string) => (/\p{C}/u.test(name) ? undefined : name);

/** A string literal of both JavaScript and Rust, for printable text. */
const literal = (text: string) => JSON.stringify(text);

function shellWord(path: string): string {
  // The command would take these for an option or a list.
  const word = /^[-@]/.test(path) ? `./${path}` : path;
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** The name of the folder that holds the whole dataset, if there is one. */
export function folderOf(entries: Entry[]): string | undefined {
  const [name] = entries[0]?.key.split("/") ?? [];
  const inside = ({ key, origin }: Entry) => origin !== "url" && key.startsWith(`${name}/`);
  return name && entries.every(inside) ? printable(name) : undefined;
}

type Options = Record<string, string | number | true | undefined>;

/** Spells each option that is set, its name's words joined by `separator`. */
function spell(
  options: Options,
  separator: string,
  write: (name: string, value: string | number | true) => string,
) {
  return Object.entries(options).flatMap(([name, value]) =>
    value === undefined
      ? []
      : write(
          name.replace(/[A-Z]/g, (capital) => separator + capital.toLowerCase()),
          value,
        ),
  );
}

function command(folder: string, recipe: Options, { prefetch: _, ...loader }: Options): string {
  const flags = (options: Options) =>
    spell(options, "-", (name, value) =>
      value === true ? `--${name}` : `--${name} ${shellWord(String(value))}`,
    );
  return [
    `patchfeed export ${shellWord(folder)} --out out`,
    flags(recipe).join(" "),
    flags(loader).join(" "),
  ].join(" \\\n  ");
}

function javascript(folder: string, recipe: Options, loader: Options): string {
  const object = (options: Options) =>
    Object.entries(options)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
      .join(", ");
  return `import { readdirSync } from "node:fs";
import { createPool } from "patchfeed";

const paths = readdirSync(${literal(folder)}, { recursive: true })
  .map((name) => ${literal(`${folder}/`)} + name)
  .filter((path) => ${PICTURE_NAME}.test(path) && !path.includes("/."))
  .sort();

const pool = await createPool({ ${object(recipe)} });
for await (const batch of pool.loader(paths, { ${object(loader)} })) {
  for (const { key, stage, message } of batch.errors) console.error(key, stage, message);
  for (const [name, tensor] of Object.entries(batch.tensors)) console.log(name, tensor.dims);
  console.log(batch.keys);
}
await pool.close();`;
}

function rust(
  folder: string,
  { recipe, resampler, ...sizes }: Options,
  { shuffle, ...loader }: Options,
): string {
  const calls = (options: Options, suffix = "") =>
    spell(options, "_", (name, value) => `.${name}(${value})${suffix}`).join("");
  const variant =
    resampler && `Resampler::${String(resampler).replace(/^./, (first) => first.toUpperCase())}`;
  return `use patchfeed::{Images, Loader, Order, Padding, Pool, Recipe, ${variant ? "Resampler, " : ""}walk};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let recipe = Recipe::resolve(${literal(String(recipe))})?${calls({ ...sizes, resampler: variant }, "?")};
    let pool = Pool::builder().build(Images::new(recipe.clone()))?;
    let paths = walk(${literal(folder)}).collect::<Result<Vec<_>, _>>()?;
    let order = Order::new(paths)${calls({ shuffle })};
    let mut loader = Loader::builder(pool, order)${calls(loader)}.start()?;
    for batch in loader.epoch() {
        let batch = batch?;
        batch.errors.iter().for_each(|error| eprintln!("{error}"));
        for (name, tensor) in recipe.collate(&batch.items, Padding::Budget)? {
            println!("{name} {:?}", tensor.shape());
        }
        println!("{:?}", batch.keys);
    }
    Ok(())
}`;
}

export function snippets(folder: string, settings: Settings, loaderSettings: LoaderSettings): Snippet[] {
  const { recipe: source, ...overrides } = settings;
  const { batchSize, prefetch, shuffle, seed, dropLast } = loaderSettings;
  const recipe = {
    recipe: typeof source === "string" ? source : (printable(source.name) ?? "recipe.json"),
    ...overrides,
  };
  const loader = {
    batchSize,
    shuffle: shuffle ? seed : undefined,
    dropLast: dropLast || undefined,
    prefetch,
  };
  return [
    { title: "Command line", note: "Writes safetensors", code: command(folder, recipe, loader) },
    { title: "JavaScript", note: "An ES module for Node", code: javascript(folder, recipe, loader) },
    { title: "Rust", note: "src/main.rs", code: rust(folder, recipe, loader) },
  ];
}
