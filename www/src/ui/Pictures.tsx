// The grid view: filters, sorting and the selection, above the tiles.

import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import type { Query } from "../data/query.ts";
import type { Survey } from "../data/survey.ts";
import { downloadTensors } from "../export/downloads.ts";
import { count, messageOf, plural } from "../format.ts";
import { entries, filter, problems, query, selection, shown } from "../state.ts";
import { Icon, IconButton, LinesToggle, Select } from "./controls.tsx";
import { Grid } from "./Grid.tsx";

const KINDS: [Query["kind"], string][] = [
  ["all", "All files"],
  ["loaded", "Loaded"],
  ["failed", "Failed"],
  ["padded", "Padded"],
  ["cropped", "Cropped"],
  ["turned", "Turned"],
  ["profile", "With a profile"],
  ["alpha", "With alpha"],
];
const SORTS: [Query["sort"], string][] = [
  ["order", "In input order"],
  ["name", "By name"],
  ["tokens", "By tokens"],
  ["aspect", "By aspect ratio"],
  ["padding", "By padding"],
  ["cropped", "By crop"],
  ["cause", "By cause of failure"],
];

const lines = signal(false);

function refine(change: Partial<Query>) {
  query.value = { ...query.value, ...change };
}

function Selection({ survey }: { survey: Survey }) {
  const [saving, setSaving] = useState(false);
  const selected = selection.value;
  const save = async () => {
    setSaving(true);
    const inOrder = entries.value.filter((entry) => selected.has(entry));
    problems.value = await downloadTensors(survey, inOrder).catch((error) => [
      `Nothing was saved: ${messageOf(error)}`,
    ]);
    setSaving(false);
  };
  return (
    <div class="row push">
      <button
        type="button"
        class="link"
        onClick={() => {
          selection.value = new Set(selected.size ? [] : shown.value);
        }}
      >
        {selected.size ? `Deselect ${count(selected.size)}` : "Select all"}
      </button>
      <button
        type="button"
        class={selected.size ? "button primary" : "button"}
        aria-label="Download the selection as safetensors"
        disabled={!selected.size || saving}
        onClick={save}
      >
        <Icon name="download" /> {saving ? "Saving…" : "safetensors"}
      </button>
    </div>
  );
}

export function Pictures({ survey }: { survey: Survey }) {
  const { text, kind, bin, stage, sort, descending } = query.value;
  const chip = bin?.label ?? (stage && `Failed at ${stage}`);
  const total = entries.value.length;
  return (
    <>
      <div class="toolbar row">
        <input
          class="input"
          type="search"
          placeholder="Filter by name"
          aria-label="Filter by name"
          value={text}
          onInput={(event) => refine({ text: event.currentTarget.value })}
        />
        <Select label="Show" value={kind} options={KINDS} onChange={(kind) => refine({ kind })} />
        <Select label="Sort" value={sort} options={SORTS} onChange={(sort) => refine({ sort })} />
        <IconButton
          icon={descending ? "down" : "up"}
          label={descending ? "Descending" : "Ascending"}
          onClick={() => refine({ descending: !descending })}
        />
        <LinesToggle state={lines} />
        <Selection survey={survey} />
      </div>
      {(chip || shown.value.length < total) && (
        <div class="filters row">
          {chip && <span class="chip">{chip}</span>}
          <span class="muted" role="status">
            {count(shown.value.length)} of {plural(total, "file")}
          </span>
          <button type="button" class="link" onClick={() => filter({})}>
            Show all
          </button>
        </div>
      )}
      {shown.value.length ? (
        <Grid entries={shown.value} survey={survey} lines={lines.value} />
      ) : (
        <p class="nothing">No file passes these filters.</p>
      )}
    </>
  );
}
