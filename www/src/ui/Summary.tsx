// The dataset in figures, histograms, a table by label and a list of failures. Each leads to its pictures in the grid.

import { useState } from "preact/hooks";
import { advise } from "../data/advice.ts";
import { histogram, labelOf, spellBin, tickOf } from "../data/bins.ts";
import type { Loaded, Measure } from "../data/measures.ts";
import { type Group, groupBy } from "../data/query.ts";
import type { Survey } from "../data/survey.ts";
import { csv } from "../export/csv.ts";
import { download } from "../export/downloads.ts";
import { compact, count, percent, plural } from "../format.ts";
import { failures, findings } from "../state/results.ts";
import { filter, settings, update } from "../state/settings.ts";
import { entries, fieldNames } from "../state/sources.ts";
import { Icon, Select } from "./controls.tsx";
import { RetryAll, Unmeasured } from "./Progress.tsx";

const MAX_LISTED = 100;

const COLUMNS: Record<string, [value: (group: Group) => number, spell: (value: number) => string]> = {
  Pictures: [({ entries }) => entries.length, count],
  Failed: [({ failed }) => failed, count],
  Flat: [({ totals }) => totals.flat, count],
  Duplicates: [({ totals }) => totals.duplicates, count],
  "Mean tokens": [({ totals }) => totals.meanTokens, count],
  "Cropped away": [({ totals }) => totals.meanCropped, percent],
};

function Figure({ title, value, note }: { title: string; value: string; note: string }) {
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      <strong>{value}</strong>
      <span class="muted">{note}</span>
    </section>
  );
}

function Histogram({ title, measure, items }: { title: string; measure: Measure; items: Loaded[] }) {
  const bins = histogram(measure, items);
  const tallest = Math.max(...bins.map(({ pictures }) => pictures));
  return (
    <section class="card chart" aria-label={title}>
      <h2>{title}</h2>
      <div class="histogram">
        {bins.map((bin) => {
          const label = `${labelOf(bin)}: ${plural(bin.pictures, "picture")}`;
          return (
            <button
              key={bin.least}
              type="button"
              title={label}
              aria-label={label}
              disabled={!bin.pictures}
              onClick={() => filter({ bin: spellBin(bin) })}
            >
              {bin.pictures > 0 && (
                <span class="bar" style={{ "--share": bin.pictures / tallest }}>
                  <span>{compact(bin.pictures)}</span>
                </span>
              )}
              <span class="label">
                {tickOf(measure, bin.least)}
                {bin.most > bin.least && `\n–${tickOf(measure, bin.most)}`}
              </span>
            </button>
          );
        })}
      </div>
    </section>
  );
}

function ByField({ survey }: { survey: Survey }) {
  const [column, setColumn] = useState("");
  const names = fieldNames.value;
  const name = settings.value.group || names[0];
  if (name === undefined || !findings.value) return null;
  const groups = groupBy(entries.value, survey, name);
  const columns = Object.entries(COLUMNS).filter(
    ([title]) => survey.model.knowsPatches || title !== "Mean tokens",
  );
  const [value] = COLUMNS[column] ?? [];
  if (value) groups.sort((a, b) => value(b) - value(a));
  const header = (title: string, sorts: string) => (
    <th key={sorts} aria-sort={column === sorts ? (sorts ? "descending" : "ascending") : undefined}>
      <button type="button" onClick={() => setColumn(sorts)}>
        {title}
      </button>
    </th>
  );
  return (
    <section class="card by-field" aria-label="By field">
      <div class="row">
        <h2>By</h2>
        <Select
          label="Field"
          value={name}
          options={names.map((name) => [name, name])}
          onChange={(group) => update({ group })}
        />
        <span class="muted">
          {plural(groups.length, "value")}
          {groups.length > MAX_LISTED &&
            `, of which the first ${MAX_LISTED} are listed. A heading sorts them.`}
        </span>
      </div>
      <div class="scrolls">
        <table>
          <thead>
            <tr>{[header(name, ""), ...columns.map(([title]) => header(title, title))]}</tr>
          </thead>
          <tbody>
            {groups.slice(0, MAX_LISTED).map((group) => (
              <tr key={group.value}>
                <td>
                  <button
                    type="button"
                    class="link"
                    onClick={() => filter({ find: `${name}=${group.value}` })}
                  >
                    {group.value || "None, or not read yet"}
                  </button>
                </td>
                {columns.map(([title, [value, spell]]) => (
                  <td key={title}>{spell(value(group))}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}

function Failures() {
  const failed = failures.value;
  const stages = [...new Set(failed.map(({ error }) => error.stage))];
  return (
    <section class="card failures" aria-label="Failures">
      <div class="row">
        <h2>Failures</h2>
        {stages.map((stage) => (
          <button key={stage} type="button" class="stage" onClick={() => filter({ stage })}>
            {stage}: {count(failed.filter(({ error }) => error.stage === stage).length)}
          </button>
        ))}
        <RetryAll />
      </div>
      {failed.length ? (
        <table>
          <thead>
            <tr>
              <th>Key</th>
              <th>Stage</th>
              <th>Cause</th>
            </tr>
          </thead>
          <tbody>
            {failed.slice(0, MAX_LISTED).map(({ entry, error }) => (
              <tr key={entry}>
                <td>{entry.key}</td>
                <td>{error.stage}</td>
                <td>{advise(error, entry.key)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      ) : (
        <p class="muted">None.</p>
      )}
      {failed.length > MAX_LISTED && (
        <p class="muted">
          And {count(failed.length - MAX_LISTED)} more. The grid and the report have them all.
        </p>
      )}
    </section>
  );
}

export function Summary({ survey }: { survey: Survey }) {
  const { failed } = survey.progress.value;
  const items = [...survey.results.values()].filter((result) => result.ok);
  const { loaded, tokens, patches, filled, meanTokens, padding, meanCropped, flat, duplicates } =
    survey.totals;
  const { knowsPatches, gauge } = survey.model;
  const share = knowsPatches ? `${count(patches - filled)} of ${count(patches)} positions` : "of the pixels";
  return (
    <div class="view">
      <div class="row">
        <Unmeasured />
        <p class="muted">Choose a bar or a value to see its pictures.</p>
        <button
          type="button"
          class="button push"
          onClick={() => download("report.csv", csv(entries.value, survey))}
        >
          <Icon name="download" /> Report as CSV
        </button>
      </div>
      <div class="figures">
        <Figure
          title="Loaded"
          value={count(loaded)}
          note={`${count(failed)} failed, ${count(flat)} flat, ${plural(duplicates, "duplicate")}`}
        />
        {knowsPatches && (
          <Figure title="Tokens per picture" value={count(meanTokens)} note={`${count(tokens)} in all`} />
        )}
        <Figure
          title="Share of padding"
          value={percent(padding)}
          note={gauge.padsToBatch ? `${share}; a batch adds more` : share}
        />
        <Figure title="Cropped away" value={percent(meanCropped)} note="of the average picture" />
      </div>
      <div class="columns">
        {knowsPatches && <Histogram title="Tokens" measure="tokens" items={items} />}
        <Histogram title="Aspect ratio" measure="aspect" items={items} />
        {padding > 0 && <Histogram title="Padding" measure="padding" items={items} />}
        {meanCropped > 0 && <Histogram title="Crop" measure="cropped" items={items} />}
      </div>
      <ByField survey={survey} />
      <Failures />
    </div>
  );
}
