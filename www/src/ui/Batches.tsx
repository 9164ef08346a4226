// Steps through the loader's epochs, as a training loop would.

import { useEffect, useState } from "preact/hooks";
import { measure, Totals } from "../data/measures.ts";
import type { Step, Stepper } from "../data/stepper.ts";
import { bytes, count, percent } from "../format.ts";
import { advance, loaderSettings, membersOf, type Run, run } from "../state/batches.ts";
import { openDetail } from "../state/results.ts";
import { RANGES, update } from "../state/settings.ts";
import { entries, isComplete, sources } from "../state/sources.ts";
import { Checkbox, Facts, Icon, NumberInput } from "./controls.tsx";
import { Cause, Frame, PictureCanvas } from "./frame.tsx";
import { Caption } from "./Tile.tsx";

/** The loader has no event for a batch that becomes ready. */
const POLL_MS = 100;

function Options() {
  const settings = loaderSettings.value;
  const number = (label: string, name: "batchSize" | "prefetch" | "seed") => (
    <div class="field">
      <span>{label}</span>
      <NumberInput
        label={label}
        value={settings[name]}
        {...RANGES[name]}
        disabled={name === "seed" && !settings.shuffle}
        onChange={(value) => update({ [name]: value })}
      />
    </div>
  );
  return (
    <>
      {number("Batch size", "batchSize")}
      {number("Prefetch", "prefetch")}
      {number("Seed", "seed")}
      <Checkbox label="Shuffle" on={settings.shuffle} onChange={(shuffle) => update({ shuffle })} />
      <Checkbox label="Drop last" on={settings.dropLast} onChange={(dropLast) => update({ dropLast })} />
    </>
  );
}

function LoaderFacts({ stepper: { loader, recipe }, step }: { stepper: Stepper; step: Step }) {
  const [ready, setReady] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setReady(loader.ready), POLL_MS);
    return () => clearInterval(timer);
  }, [loader]);
  // The loader holds at most one epoch.
  const capacity = Math.min(loaderSettings.value.prefetch, step.batches);
  const totals = new Totals();
  for (const info of step.infos) totals.add(measure(recipe, info));
  return (
    <section class="card" aria-label="Loader">
      <h2>Loader</h2>
      <Facts
        facts={{
          "Batches ready ahead": `${ready} of ${capacity}`,
          "Wait for this batch": `${count(step.waitedMs)} ms`,
          "Tokens in it": `${count(totals.tokens)}, and ${percent(totals.padding)} padding`,
        }}
      />
      <div class="field">
        <span>Position to resume from</span>
        <code class="position">{JSON.stringify(step.position)}</code>
      </div>
    </section>
  );
}

function Tensors({ tensors }: Pick<Step, "tensors">) {
  return (
    <section class="card" aria-label="Tensors">
      <h2>Tensors</h2>
      {!tensors.length && <p class="muted">None: every picture of this batch failed.</p>}
      <table>
        <tbody>
          {tensors.map((tensor) => (
            <tr key={tensor.name}>
              <td>
                <code>{tensor.name}</code>
              </td>
              <td>{tensor.type}</td>
              <td>[{tensor.dims.join(", ")}]</td>
              <td>{bytes(tensor.bytes)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

function Batch({ run, step }: { run: Run; step: Step }) {
  return (
    <>
      <h2 aria-live="polite">
        Epoch {step.epoch}, batch {count(step.number)} of {count(step.batches)}
        {step.errors.length > 0 && (
          <span class="muted"> · {count(step.errors.length)} failed and left out</span>
        )}
      </h2>
      <div class="batch">
        {membersOf(run).map((entry, at) => {
          const [pictures, info, error] = [
            step.pictures[at],
            step.infos[at],
            step.errors[at - step.indices.length],
          ];
          return (
            <button key={entry} type="button" class="tile" onClick={() => openDetail(entry)}>
              {pictures && (
                <div class="mosaic" style={{ "--columns": Math.ceil(Math.sqrt(pictures.length)) }}>
                  {pictures.map((picture) => (
                    <Frame key={picture} size={picture}>
                      <PictureCanvas picture={picture} />
                    </Frame>
                  ))}
                </div>
              )}
              {error && <Cause error={error} />}
              <Caption entry={entry} item={info && measure(run.stepper.recipe, info)} status="Failed" />
            </button>
          );
        })}
      </div>
      <div class="columns">
        <Tensors tensors={step.tensors} />
        <LoaderFacts stepper={run.stepper} step={step} />
      </div>
    </>
  );
}

/** An order needs the number of samples. For a tar, that takes all of its bytes, so it is not done unasked. */
function Unlisted() {
  const [listing, setListing] = useState(false);
  useEffect(() => {
    const left = new AbortController();
    if (listing) for (const source of sources.value) void source.listAll(left.signal);
    return () => left.abort();
  }, [listing, sources.value]);
  return (
    <div class="nothing">
      <p>
        A loader needs the list of all samples, and {count(entries.value.length)} are listed so far. The rest
        takes the index of each Parquet or zip file, and all of each tar.
      </p>
      <button type="button" class="button" onClick={() => setListing(!listing)}>
        {listing ? "Stop listing" : "List all"}
      </button>
    </div>
  );
}

function Current() {
  const now = run.value;
  if (!isComplete.value) return <Unlisted />;
  if (now instanceof Error) {
    return (
      <p class="alert" role="alert">
        The loader stopped: {now.message}
      </p>
    );
  }
  if (now?.step) return <Batch run={now} step={now.step} />;
  return (
    <p class="nothing">
      {now ? "There are too few pictures for one full batch." : "Loading the first batch…"}
    </p>
  );
}

export function Batches() {
  return (
    <div class="view">
      <div class="row loader-options">
        <Options />
        <div class="row push">
          <button type="button" class="button" onClick={() => advance("nextEpoch")}>
            Next epoch
          </button>
          <button type="button" class="button primary" onClick={() => advance("nextBatch")}>
            Next batch <Icon name="forward" />
          </button>
        </div>
      </div>
      <Current />
    </div>
  );
}
