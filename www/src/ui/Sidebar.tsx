// The dataset's sources and totals, and the model's controls.

import { TABLE } from "../data/inputs.ts";
import type { Source } from "../data/source.ts";
import { count, percent, plural } from "../format.ts";
import { findings } from "../state/results.ts";
import { filter, settings, update } from "../state/settings.ts";
import { clear, filesOf, remove, reopen, sources } from "../state/sources.ts";
import { Checkbox, Facts, Icon, PaddingMeter, Select } from "./controls.tsx";
import { Key } from "./frame.tsx";
import { ModelControls } from "./ModelControls.tsx";
import { Progress } from "./Progress.tsx";
import { Sources } from "./Sources.tsx";

/** A folder that holds a table can be listed by that, which gives its pictures their fields. */
function Listing({ source }: { source: Source }) {
  const [input = "", ...others] = source.origin.inputs;
  const [folder = ""] = input.split("/");
  const tables = [...filesOf(source).keys()].filter(
    (path) => TABLE.test(path) && path.startsWith(`${folder}/`),
  );
  if (others.length || !tables.length) return null;
  const options = tables.map((path) => [path, `The rows of ${path.slice(folder.length + 1)}`] as const);
  return (
    <Select
      label={`What to take from ${folder}`}
      value={input}
      options={[[folder, "The folder's pictures"], ...options]}
      onChange={(input) => reopen(source, [input])}
    />
  );
}

function SourceItem({ source }: { source: Source }) {
  const { inputs, isRemote } = source.origin;
  const name = inputs.length === 1 ? (inputs[0] as string) : plural(inputs.length, isRemote ? "URL" : "file");
  const [{ complete, error }, notes] = [source.listing.value, source.notes.value];
  return (
    <li>
      <div class="row">
        <Key name={name} />
        <span class="muted push">
          {error ? "failed" : `${count(source.entries.length)}${complete ? "" : "+"}`}
        </span>
        <button type="button" aria-label={`Remove ${name}`} title="Remove" onClick={() => remove(source)}>
          <Icon name="close" />
        </button>
      </div>
      <Listing source={source} />
      {notes.length > 0 && (
        <details class="muted">
          <summary>{plural(notes.length, "note")}</summary>
          {notes.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </details>
      )}
    </li>
  );
}

function Reading() {
  const { column } = settings.value;
  return (
    <details class="options">
      <summary class="muted">Column and labels</summary>
      <input
        class="input"
        aria-label="The picture's column"
        placeholder="The picture's column: automatic"
        key={column}
        defaultValue={column}
        onChange={(event) => update({ column: event.currentTarget.value.trim() })}
      />
      <Checkbox
        label="Folders' names are labels"
        on={sources.value.some(({ options }) => options.labels)}
        onChange={(on) => update({ labels: on ? "on" : "off" })}
      />
    </details>
  );
}

function Totals() {
  const totals = findings.value?.survey.totals;
  if (!totals?.loaded) return null;
  const found = (pictures: number, show: "flat" | "duplicate") =>
    pictures > 0 && (
      <button
        type="button"
        class="link"
        aria-label={`Show ${count(pictures)} ${show}`}
        onClick={() => filter({ show })}
      >
        {count(pictures)}
      </button>
    );
  return (
    <section aria-label="What the model gets">
      <h2>What the model gets</h2>
      <PaddingMeter padding={totals.padding} />
      <Facts
        facts={{
          "Tokens per picture": count(totals.meanTokens),
          Padding: percent(totals.padding),
          "Cropped away": percent(totals.meanCropped),
          Flat: found(totals.flat, "flat"),
          Duplicates: found(totals.duplicates, "duplicate"),
        }}
      />
    </section>
  );
}

export function Sidebar({ open }: { open: boolean }) {
  const hasData = sources.value.length > 0;
  return (
    <aside class={open ? "sidebar open" : "sidebar"}>
      {hasData && (
        <section aria-label="Dataset">
          <div class="row">
            <h2>Dataset</h2>
            <button type="button" class="link push" onClick={clear}>
              Clear
            </button>
          </div>
          <Sources />
          <ul class="source-list">
            {sources.value.map((source) => (
              <SourceItem key={source} source={source} />
            ))}
          </ul>
          <Progress />
          <Reading />
        </section>
      )}
      <ModelControls />
      {hasData && <Totals />}
    </aside>
  );
}
