// One source in the sidebar, with the choices of how it is read.

import { TABLE } from "../data/kinds.ts";
import type { Source } from "../data/source.ts";
import { count, plural } from "../format.ts";
import { filesOf, read, remove, reopen } from "../state/sources.ts";
import { Checkbox, Icon, Select } from "./controls.tsx";
import { Key } from "./frame.tsx";

const TASKS: [string, string][] = [
  ["", "Targets: any boxes or masks"],
  ["detection", "Targets: boxes"],
  ["segmentation", "Targets: masks"],
  ["none", "No boxes or masks"],
];
const BOXES: [string, string][] = [
  ["", "Boxes: the format's own"],
  ...["xywh", "xyxy", "cxcywh", "yxyx"].flatMap((name): [string, string][] => [
    [name, `Boxes: ${name} in pixels`],
    [`${name}n`, `Boxes: ${name} in shares`],
  ]),
];
/** More JSON files than this are notes on single pictures. */
const MAX_TABLES = 16;

/** A folder that holds a table can be listed by that, which gives its pictures their fields. */
function Listing({ source }: { source: Source }) {
  const [input = "", ...others] = source.origin.inputs;
  const [folder = ""] = input.split("/");
  const all = [...filesOf(source).keys()].filter((path) => TABLE.test(path) && path.startsWith(`${folder}/`));
  const tables = all.length > MAX_TABLES ? all.filter((path) => !/\.json$/i.test(path)) : all;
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

function Parts({ source, name }: { source: Source; name: string }) {
  const { configs, splits } = source.about;
  const choice = (option: "config" | "split", title: string, among: readonly string[], unnamed: string) =>
    among.length > 1 && (
      <Select
        label={`${title} of ${name}`}
        value={source.reading[option]}
        options={[["", unnamed], ...among.map((one) => [one, `${title}: ${one}`] as const)]}
        onChange={(value) => read(source, { [option]: value })}
      />
    );
  return (
    <>
      {choice("config", "Config", configs, "The default config")}
      {choice("split", "Split", splits, `All ${splits.length} splits: ${splits.join(", ")}`)}
    </>
  );
}

function Reading({ source, name }: { source: Source; name: string }) {
  const text = (option: "column" | "target", label: string) => (
    <input
      class="input"
      aria-label={`${label} in ${name}`}
      placeholder={`${label}: automatic`}
      defaultValue={source.reading[option]}
      onChange={(event) => read(source, { [option]: event.currentTarget.value.trim() })}
    />
  );
  return (
    <>
      {text("column", "The picture's column")}
      <Checkbox
        label="Folders' names are labels"
        on={source.about.labels}
        onChange={(on) => read(source, { labels: on ? "on" : "off" })}
      />
      <Select
        label={`Targets in ${name}`}
        value={source.reading.task}
        options={TASKS}
        onChange={(task) => read(source, { task })}
      />
      {source.reading.task !== "none" && (
        <>
          {text("target", "The target's field")}
          <Select
            label={`Boxes in ${name}`}
            value={source.reading.boxes}
            options={BOXES}
            onChange={(boxes) => read(source, { boxes })}
          />
          <Checkbox
            label="Each box has a mask"
            on={source.reading.outlines === "on"}
            onChange={(on) => read(source, { outlines: on ? "on" : "" })}
          />
        </>
      )}
    </>
  );
}

export function SourceItem({ source }: { source: Source }) {
  const { inputs, isRemote } = source.origin;
  const name = inputs.length === 1 ? (inputs[0] as string) : plural(inputs.length, isRemote ? "URL" : "file");
  const [{ complete, problem }, notes] = [source.listing.value, source.notes.value];
  return (
    <li>
      <div class="row">
        <Key name={name} />
        <span class="muted push">
          {problem ? "failed" : `${count(source.entries.length)}${complete ? "" : "+"}`}
        </span>
        <button type="button" aria-label={`Remove ${name}`} title="Remove" onClick={() => remove(source)}>
          <Icon name="close" />
        </button>
      </div>
      <Listing source={source} />
      <Parts source={source} name={name} />
      <details class="options">
        <summary class="muted" aria-label={`How to read ${name}`}>
          How to read it
        </summary>
        <Reading key={source} source={source} name={name} />
      </details>
      {notes.length > 0 && (
        <details class="muted notes">
          <summary>{plural(notes.length, "note")}</summary>
          {notes.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </details>
      )}
    </li>
  );
}
