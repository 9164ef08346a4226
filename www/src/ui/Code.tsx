// The current settings in Python, as a command, in JavaScript and in Rust.

import { useEffect, useState } from "preact/hooks";
import { dropped, optionsOf, suffixOf } from "../data/model.ts";
import type { Survey } from "../data/survey.ts";
import { oneCall } from "../export/job.ts";
import { type Snippet, snippets } from "../export/snippets.ts";
import { listOf } from "../format.ts";
import { loaderSettings, mixedBlocks } from "../state/batches.ts";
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
function pathOf(model: string, isFolder: boolean): string | undefined {
  const { folder, files } = dropped.get(model) ?? {};
  const only = !isFolder && files?.length === 1 && files[0]?.name !== "config.json" ? files[0]?.name : "";
  return files && `./${folder ?? only}`;
}

export function Code({ survey }: { survey: Survey }) {
  const { choice } = survey.model;
  const { model, hub } = choice;
  const { shuffle, seed, ...loader } = loaderSettings.value;
  const {
    taken: usable,
    options,
    notes,
  } = oneCall(sources.value.filter(({ listing }) => !listing.value.problem));
  const inputs = usable.flatMap(({ origin }) => origin.inputs);
  const { folder, files = [] } = dropped.get(model) ?? {};
  const local = [
    ...(inputs.length
      ? usable.flatMap(({ origin }) => (origin.isRemote ? [] : origin.inputs))
      : ["pictures"]),
    ...(folder ? [folder] : files.map(({ name }) => name)),
  ];
  // The window is named, since a browser's default is not that of other hosts.
  const order = shuffle && { shuffle: seed, window: mixedBlocks.value };
  const job = {
    inputs: inputs.length ? inputs : ["pictures"],
    recipe: (pathOf(model, choice.clip) ?? model) + suffixOf(choice),
    hub,
    options: { dataset: options, recipe: optionsOf(choice), loader: { ...loader, ...order } },
  };
  return (
    <div class="view">
      <p class="muted">
        Each of these gives the first epoch that Batches shows.
        {local.length > 0 && ` Run it in the folder that holds ${listOf([...new Set(local)])}.`}
        {!shuffle &&
          !survey.model.isRandom &&
          usable.some(({ origin }) => origin.isRemote) &&
          " Past 32 remote shards, the command takes them as a stream, in batches of its own."}
      </p>
      {notes.map((note) => (
        <p key={note} class="finding">
          {note}
        </p>
      ))}
      {snippets(job).map((snippet) => (
        <SnippetCard key={snippet.title} {...snippet} />
      ))}
    </div>
  );
}
