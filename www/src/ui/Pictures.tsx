// The grid view: filters, sorting, grouping and the selection, above the tiles.

import { advise } from "../data/advice.ts";
import { labelOf, parseBin } from "../data/bins.ts";
import { isFiltered, type Query } from "../data/query.ts";
import type { Survey } from "../data/survey.ts";
import { count, plural } from "../format.ts";
import { failures, groups, query, selected, selection, selectShown, shown } from "../state/results.ts";
import { save, saving } from "../state/saving.ts";
import { filter, settings, update } from "../state/settings.ts";
import { entries, fieldNames } from "../state/sources.ts";
import { Icon, IconButton, LinesToggle, Select } from "./controls.tsx";
import { Grid } from "./Grid.tsx";
import { RetryAll, Unmeasured } from "./Progress.tsx";

const KINDS: [Query["show"], string][] = [
  ["all", "All pictures"],
  ["loaded", "Loaded"],
  ["failed", "Failed"],
  ["flat", "Flat"],
  ["duplicate", "Duplicates"],
  ["leaked", "In several splits"],
  ["lost", "With targets cropped away"],
  ["padded", "Padded"],
  ["cropped", "Cropped"],
  ["turned", "Turned"],
  ["profile", "With a profile"],
  ["alpha", "With alpha"],
];
const SORTS: [string, string][] = [
  ["order", "In input order"],
  ["name", "By name"],
  ["tokens", "By tokens"],
  ["aspect", "By aspect ratio"],
  ["padding", "By padding"],
  ["cropped", "By crop"],
  ["cause", "By failure"],
];

function Selection() {
  const chosen = selected.value.length;
  const hidden = selection.value.size - chosen;
  return (
    <div class="row push">
      {hidden > 0 && <span class="muted">{count(hidden)} more selected</span>}
      {chosen < shown.value.length && (
        <button type="button" class="link" onClick={() => selectShown(true)}>
          Select all
        </button>
      )}
      {chosen > 0 && (
        <button type="button" class="link" onClick={() => selectShown(false)}>
          Deselect {count(chosen)}
        </button>
      )}
      {saving.value ? (
        <button type="button" class="button" onClick={() => saving.value?.abort()}>
          Stop saving
        </button>
      ) : (
        <button
          type="button"
          class={chosen ? "button primary" : "button"}
          aria-label="Download the selection as safetensors"
          disabled={!chosen}
          onClick={save}
        >
          <Icon name="download" /> <span class="wide">safetensors</span>
        </button>
      )}
    </div>
  );
}

function Toolbar({ hasPatches }: { hasPatches: boolean }) {
  const { find, show, sort, descending, group } = query.value;
  const names = fieldNames.value;
  return (
    <div class="toolbar row">
      <input
        class="input"
        type="search"
        placeholder={names.length ? `Text, or ${names[0]}=…` : "Filter by name"}
        aria-label="Filter by name or field"
        value={find}
        onInput={(event) => update({ find: event.currentTarget.value }, find ? "amend" : undefined)}
      />
      <Select label="Show" value={show} options={KINDS} onChange={(show) => update({ show })} />
      <Select
        label="Sort"
        value={sort}
        options={[...SORTS, ...names.map((name) => [`field:${name}`, `By ${name}`] as const)]}
        onChange={(sort) => update({ sort })}
      />
      <IconButton
        icon={descending ? "down" : "up"}
        label={descending ? "Descending" : "Ascending"}
        onClick={() => update({ descending: !descending })}
      />
      {(names.length > 0 || group) && (
        <Select
          label="Group"
          value={group}
          options={[["", "No groups"], ...names.map((name) => [name, `Group by ${name}`] as const)]}
          onChange={(group) => update({ group })}
        />
      )}
      {hasPatches && (
        <LinesToggle on={settings.value.lines} onChange={(lines) => update({ lines }, "amend")} />
      )}
      <Selection />
    </div>
  );
}

/** A filter cannot judge what was not fetched, so it would pass over a host that is away. */
function Unfetched() {
  const lost = failures.value.filter(({ entry, error }) => entry.source.isRemote && error.stage === "read");
  const visible = new Set(lost.length ? shown.value : []);
  const hidden = lost.filter(({ entry }) => !visible.has(entry));
  if (!hidden[0]) return null;
  const { entry, error } = hidden[0];
  return (
    <div class="alert" role="alert">
      <p>
        The filter leaves out {plural(hidden.length, "picture")} that could not be fetched:{" "}
        {advise(error, entry.key)}
      </p>
      <RetryAll />
    </div>
  );
}

export function Pictures({ survey }: { survey: Survey }) {
  const { stage, within, sort, group } = query.value;
  const [bin, filtered] = [parseBin(query.value.bin), isFiltered(query.value)];
  const chip = bin ? labelOf(bin) : stage && `Failed at ${stage}`;
  return (
    <>
      <Toolbar hasPatches={survey.model.knowsPatches} />
      <div class="filters row">
        {chip && <span class="chip">{chip}</span>}
        {within && <span class="chip">In {within}</span>}
        {filtered && (
          <>
            <span class="muted" role="status">
              {count(shown.value.length)} of {plural(entries.value.length, "picture")}
            </span>
            <button type="button" class="link" onClick={() => filter({})}>
              Show all
            </button>
          </>
        )}
        {(filtered || group || sort !== "order") && <Unmeasured />}
      </div>
      {filtered && <Unfetched />}
      {shown.value.length ? (
        <Grid entries={shown.value} groups={groups.value} survey={survey} lines={settings.value.lines} />
      ) : (
        <p class="nothing">No picture passes these filters.</p>
      )}
    </>
  );
}
