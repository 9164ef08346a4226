// The current settings as a command, as JavaScript and as Rust.

import { useEffect, useState } from "preact/hooks";
import { dropped } from "../data/model.ts";
import type { Survey } from "../data/survey.ts";
import { type Snippet, snippets } from "../export/snippets.ts";
import { plural } from "../format.ts";
import { loaderSettings, mixedBlocks } from "../state/batches.ts";
import { settings } from "../state/settings.ts";
import { sources } from "../state/sources.ts";
import { Icon } from "./controls.tsx";

const TOKEN =
  /("(?:[^"\\]|\\.)*"|'[^']*')|(\b(?:await|const|fn|for|from|import|in|let|mut|of|use)\b(?!-)|--[a-z-]+)|(\b\d+\b)/;
const TOKEN_CLASSES = [undefined, "string", "keyword", "number"];

function highlight(code: string) {
  // Splitting gives the plain text, then one slot for each of the pattern's groups.
  return code.split(TOKEN).map(
    (text, at) =>
      text && (
        <span key={at} class={TOKEN_CLASSES[at % TOKEN_CLASSES.length]}>
          {text}
        </span>
      ),
  );
}

function SnippetCard({ title, note, code }: Snippet) {
  const [label, setLabel] = useState("Copy");
  useEffect(() => setLabel("Copy"), [code]);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(code);
      setLabel("Copied");
    } catch {
      setLabel("Select the text to copy it");
    }
  };
  return (
    <section class="card snippet" aria-label={title}>
      <div class="row">
        <h2>{title}</h2>
        <span class="muted">{note}</span>
        <button type="button" class="button push" onClick={copy}>
          <Icon name="copy" /> {label}
        </button>
      </div>
      <pre>{highlight(code)}</pre>
    </section>
  );
}

/** The path of a model that was dropped: its folder, its one file, or else the folder that its files share. */
function pathOf(model: string): string | undefined {
  const { folder, files } = dropped.get(model) ?? {};
  const only = files?.length === 1 && files[0]?.name !== "config.json" ? files[0]?.name : "";
  return files && `./${folder ?? only}`;
}

function listOf(names: string[]): string {
  const quoted = names.slice(0, 3).map((name) => `“${name}”`);
  return new Intl.ListFormat("en").format(
    names.length > 3 ? [...quoted, plural(names.length - 3, "other")] : quoted,
  );
}

export function Code({ survey }: { survey: Survey }) {
  const { model, ...choice } = survey.model.choice;
  const { shuffle, seed, ...loader } = loaderSettings.value;
  const usable = sources.value.filter(({ listing }) => !listing.value.error);
  const inputs = usable.flatMap(({ origin }) => origin.inputs);
  const { folder, files = [] } = dropped.get(model) ?? {};
  const local = [
    ...(inputs.length
      ? usable.flatMap(({ origin }) => (origin.isRemote ? [] : origin.inputs))
      : ["pictures"]),
    ...(folder ? [folder] : files.map(({ name }) => name)),
  ];
  const job = {
    ...choice,
    ...loader,
    inputs: inputs.length ? inputs : ["pictures"],
    split: usable.some(({ splits }) => splits.length > 1) ? "all" : "",
    column: settings.value.column,
    labels: usable.some(({ options }) => options.labels),
    recipe: pathOf(model) ?? model,
    shuffle: shuffle ? seed : undefined,
    window: shuffle ? mixedBlocks.value : undefined,
  };
  return (
    <div class="view">
      <p class="muted">
        Each of these gives the first epoch that Batches shows.
        {local.length > 0 && ` Run it in the folder that holds ${listOf([...new Set(local)])}.`}
        {usable.some(({ origin }) => origin.isRemote) &&
          " Past 32 remote shards, the command takes them as a stream, in batches of its own."}
      </p>
      {snippets(job).map((snippet) => (
        <SnippetCard key={snippet.title} {...snippet} />
      ))}
    </div>
  );
}
