// The current settings as a command, as JavaScript and as Rust.

import { useEffect, useState } from "preact/hooks";
import { folderOf, type Snippet, snippets } from "../export/snippets.ts";
import { entries, loaderSettings, type Settings } from "../state.ts";
import { Icon } from "./controls.tsx";

const TOKEN =
  /("(?:[^"\\]|\\.)*"|'[^']*')|(\/\/.*)|(\b(?:await|const|fn|for|from|import|in|let|mut|of|use)\b(?!-)|--[a-z-]+)|(\b\d+\b)/;
const TOKEN_CLASSES = [undefined, "string", "comment", "keyword", "number"];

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

export function Code({ settings }: { settings: Settings }) {
  const folder = folderOf(entries.value);
  return (
    <div class="view">
      <p class="muted">
        Each of these has the recipe and the settings under Batches. Run it beside{" "}
        {folder ? `the folder “${folder}”` : "a folder of your files named “pictures”"}
        {typeof settings.recipe !== "string" && ` and “${settings.recipe.name}”`}.
      </p>
      {snippets(folder ?? "pictures", settings, loaderSettings.value).map((snippet) => (
        <SnippetCard key={snippet.title} {...snippet} />
      ))}
    </div>
  );
}
