// Writes one call of the loader as a command, and in Python, JavaScript and Rust.

export interface Snippet {
  title: string;
  note: string;
  code: string;
}

/** By their names in JavaScript. Those that are false, empty or `undefined` are left out. */
type Options = Record<string, unknown>;

export interface Job {
  inputs: string[];
  /** A recipe's name, a path or an address. */
  recipe: string;
  hub: string;
  options: Record<"dataset" | "recipe" | "loader", Options>;
}

/** Control characters in a name could act in the terminal or editor that the snippet is pasted into. */
const UNPRINTABLE = /[\p{C}\p{Zl}\p{Zp}]/gu;
/** The options that are floats in Rust. */
const FLOATS = ["flip", "mixup", "cutmix"];
/** Those that it keeps in a group of their own. */
const WANTED = ["task", "target", "boxFormat", "objectMasks"];

const given = (options: Options) =>
  Object.entries(options).filter(([, value]) => value !== undefined && value !== false && value !== "");
const allOf = ({ options }: Job) => Object.values(options).flatMap(given);
const spelt = (name: string, joint: string) =>
  name.replace(/[A-Z]/g, (letter) => joint + letter.toLowerCase());
const asText = (value: unknown) => (typeof value === "object" ? JSON.stringify(value) : String(value));

function quoted(text: string, escaped = (digits: string) => `\\u{${digits}}`): string {
  const safe = text.replace(/["\\]/g, "\\$&");
  return `"${safe.replace(UNPRINTABLE, (one) => escaped((one.codePointAt(0) as number).toString(16)))}"`;
}

function shellWord(word: string): string {
  if (/^[\w./:-]+$/.test(word)) return word;
  const octal = (one: string) =>
    [...new TextEncoder().encode(one)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`);
  return `'${word.replaceAll("'", `'\\''`).replace(UNPRINTABLE, (one) => `'$'${octal(one).join("")}''`)}'`;
}

/** A JSON value, given how a language writes text and the three words. */
function literal(value: unknown, text: (text: string) => string, words: Record<string, string> = {}): string {
  const inner = (part: unknown) => literal(part, text, words);
  if (typeof value === "string") return text(value);
  if (Array.isArray(value)) return `[${value.map(inner).join(", ")}]`;
  if (typeof value !== "object" || !value) return words[String(value)] ?? String(value);
  const pairs = Object.entries(value).map(([name, part]) => `${text(name)}: ${inner(part)}`);
  return `{${pairs.join(", ")}}`;
}

/** On one line if they fit, and otherwise one on each. */
function list(items: string[], indent: string, outer = ""): string {
  const line = items.join(", ");
  return line.length <= 70
    ? line
    : `\n${items.map((item) => `${outer}${indent}${item},\n`).join("")}${outer}`;
}

function command({ inputs, recipe, hub, options }: Job): string {
  const flags = (options: Options) =>
    given(options)
      .map(([name, value]) => {
        const [flag, word] = [`--${spelt(name, "-")}`, shellWord(asText(value))];
        return value === true ? flag : `${flag}${/^'?-/.test(word) ? "=" : " "}${word}`;
      })
      .join(" ");
  // The command would take these for an option or a list.
  const words = inputs.map((input) => shellWord(/^[-@]/.test(input) ? `./${input}` : input));
  const lines = [
    `${hub && `HF_ENDPOINT=${shellWord(hub)} `}patchfeed export ${words.join(words.length > 4 ? " \\\n  " : " ")}`,
    flags({ out: "out", ...options.dataset }),
    flags({ recipe, ...options.recipe }),
    flags({ ...options.loader, prefetch: undefined }),
  ];
  return lines.join(" \\\n  ");
}

function python(job: Job): string {
  const text = (text: string) => quoted(text, (digits) => `\\U${digits.padStart(8, "0")}`);
  const words = { true: "True", false: "False", null: "None" };
  const named = allOf(job).map(([name, value]) => `${spelt(name, "_")}=${literal(value, text, words)}`);
  const inputs = `[${list(job.inputs.map(text), "    ", "    ")}]`;
  const [os, mirror] = job.hub
    ? ["import os\n\n", `os.environ["HF_ENDPOINT"] = ${text(job.hub)}\n`]
    : ["", ""];
  return `${os}import patchfeed

${mirror}loader = patchfeed.Loader(${list([inputs, text(job.recipe), ...named], "    ")})
for batch in loader:
    for name, tensor in batch.tensors.items():
        print(name, list(tensor.shape))
    print(batch.keys, batch.targets)`;
}

function javascript(job: Job): string {
  const options = [...given({ recipe: job.recipe }), ...allOf(job)].map(
    ([name, value]) => `${name}: ${literal(value, quoted)}`,
  );
  if (job.hub) options.push(`hub: { endpoint: ${quoted(job.hub)} }`);
  const inputs = job.inputs.map((input) => quoted(input));
  return `import { createLoader } from "patchfeed";

const loader = await createLoader([${list(inputs, "  ")}], {${list(options, "  ").replace(/^.+$/, " $& ")}});
for await (const { tensors, targets, keys } of loader) {
  for (const [name, tensor] of Object.entries(tensors)) console.log(name, tensor.dims);
  console.log(keys, targets);
}
await loader.close();`;
}

function rustValue(name: string, value: unknown): string {
  if (value === true) return "true";
  if (name === "frames") return `Some(patchfeed::Frames::${value === "all" ? "All" : `Count(${value})`})`;
  if (name === "randomCrop") return `Some(patchfeed::Crop::Least(${value}))`;
  if (typeof value === "number") return `Some(${FLOATS.includes(name) ? value.toFixed(1) : value})`;
  return `Some(${quoted(asText(value))}.parse()?)`;
}

function rust({ inputs, recipe, options }: Job): string {
  const lines = Object.entries(options).flatMap(([group, options]) =>
    given(options).map(([name, value]) => {
      const holder = WANTED.includes(name) ? "dataset.wanted." : group === "loader" ? "" : `${group}.`;
      const field = `options.${holder}${spelt(name, "_")}`;
      return `    ${field} = ${rustValue(name, value)};\n`;
    }),
  );
  const paths = inputs.map((input) => quoted(input));
  return `use patchfeed::{Loader, LoaderOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut options = LoaderOptions::default();
${lines.join("")}    let inputs = [${list(paths, "    ", "    ")}];
    for batch in Loader::open(inputs, ${quoted(recipe)}, &options)?.epoch() {
        let batch = batch?;
        for (name, tensor) in batch.tensors.iter() {
            println!("{name} {:?}", tensor.shape());
        }
        println!("{:?}", batch.keys);
    }
    Ok(())
}`;
}

export function snippets(job: Job): Snippet[] {
  const needs = `src/main.rs, with the features http and parquet${job.hub && ", and HF_ENDPOINT set as above"}`;
  return [
    { title: "Python", note: 'Add return_tensors="pt" for PyTorch', code: python(job) },
    { title: "Command line", note: "Writes safetensors", code: command(job) },
    { title: "JavaScript", note: "An ES module for Node", code: javascript(job) },
    { title: "Rust", note: needs, code: rust(job) },
  ];
}
