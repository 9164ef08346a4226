// The dataset in figures, histograms and a list of failures. Each leads to its files in the grid.

import { aspectBins, type Bin, inBin, paddingBins, tokenBins, totals } from "../data/measures.ts";
import type { Survey } from "../data/survey.ts";
import { csv } from "../export/csv.ts";
import { download } from "../export/downloads.ts";
import { compact, count, percent, plural } from "../format.ts";
import { entries, failed, filter, loaded } from "../state.ts";
import { Icon } from "./controls.tsx";

const MAX_LISTED_FAILURES = 100;

function Figure({ title, value, note }: { title: string; value: string; note: string }) {
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      <strong>{value}</strong>
      <span class="muted">{note}</span>
    </section>
  );
}

/** `edges` puts each tick at its bin's upper edge, not under its middle. */
function Histogram({ title, bins, edges }: { title: string; bins: Bin[]; edges?: boolean }) {
  const items = loaded.value;
  const bars = bins.map((bin) => ({
    bin,
    files: items.reduce((sum, item) => sum + Number(inBin(bin, item)), 0),
  }));
  const tallest = Math.max(...bars.map(({ files }) => files));
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      <div class="histogram">
        {bars.map(({ bin, files }) => {
          const label = `${bin.label}: ${plural(files, "picture")}`;
          return (
            <button
              key={bin.label}
              type="button"
              title={label}
              aria-label={label}
              disabled={!files}
              onClick={() => filter({ bin })}
            >
              {files > 0 && (
                <span class="bar" style={{ height: `${(100 * files) / tallest}%` }}>
                  <span>{compact(files)}</span>
                </span>
              )}
              <span class={edges ? "label edge" : "label"}>{bin.tick}</span>
            </button>
          );
        })}
      </div>
    </section>
  );
}

function Failures() {
  const failures = failed.value;
  const stages = [...new Set(failures.map(({ error }) => error.stage))];
  return (
    <section class="card failures" aria-label="Failed files">
      <div class="row">
        <h2>Failed files</h2>
        {stages.map((stage) => (
          <button key={stage} type="button" class="stage" onClick={() => filter({ stage })}>
            {stage}: {count(failures.filter(({ error }) => error.stage === stage).length)}
          </button>
        ))}
      </div>
      {failures.length ? (
        <table>
          <thead>
            <tr>
              <th>File</th>
              <th>Stage</th>
              <th>Cause</th>
            </tr>
          </thead>
          <tbody>
            {failures.slice(0, MAX_LISTED_FAILURES).map(({ entry, error }) => (
              <tr key={entry}>
                <td>{entry.key}</td>
                <td>{error.stage}</td>
                <td>{error.message}</td>
              </tr>
            ))}
          </tbody>
        </table>
      ) : (
        <p class="muted">None.</p>
      )}
      {failures.length > MAX_LISTED_FAILURES && (
        <p class="muted">
          And {count(failures.length - MAX_LISTED_FAILURES)} more. The grid and the report have them all.
        </p>
      )}
    </section>
  );
}

export function Summary({ survey }: { survey: Survey }) {
  const items = loaded.value;
  const { done, total } = survey.progress.value;
  const { tokens, length, meanTokens, padding, meanCropped } = totals(items);
  return (
    <div class="view">
      <div class="row">
        <p class="muted">
          {done < total && `From the ${count(done)} of ${count(total)} files measured so far. `}
          Choose a bar to see its pictures.
        </p>
        <button
          type="button"
          class="button push"
          onClick={() => download("report.csv", csv(entries.value, survey.results))}
        >
          <Icon name="download" /> Report as CSV
        </button>
      </div>
      <div class="figures">
        <Figure title="Loaded" value={count(items.length)} note={`${count(done - items.length)} failed`} />
        <Figure title="Tokens per picture" value={count(meanTokens)} note={`${count(tokens)} in all`} />
        <Figure
          title="Share of padding"
          value={percent(padding)}
          note={`${count(length - tokens)} of ${count(length)} positions`}
        />
        <Figure title="Cropped away" value={percent(meanCropped)} note="of the average picture" />
      </div>
      <div class="columns">
        <Histogram title="Tokens" bins={tokenBins(items)} edges />
        <Histogram title="Aspect ratio" bins={aspectBins} />
        <Histogram title="Padding" bins={paddingBins} edges />
      </div>
      <Failures />
    </div>
  );
}
