// Steps through the loader's epochs, as a training loop would.

import type { Mixed } from "patchfeed";
import { useEffect, useState } from "preact/hooks";
import { fieldText } from "../data/fields.ts";
import { measure, paddingOf } from "../data/measures.ts";
import type { Model } from "../data/model.ts";
import type { Entry } from "../data/source.ts";
import type { Step, Stepper } from "../data/stepper.ts";
import type { Survey } from "../data/survey.ts";
import { bytes, count, percent } from "../format.ts";
import { loaderSettings, membersOf, nextBatch, nextEpoch, type Run, run } from "../state/batches.ts";
import { openDetail } from "../state/results.ts";
import { FIRST_BATCH, RANGES, type Settings, update } from "../state/settings.ts";
import { entries, isComplete, sources } from "../state/sources.ts";
import { Checkbox, Facts, Icon, NumberInput } from "./controls.tsx";
import { Cause, Frame, PictureCanvas } from "./frame.tsx";
import { Caption } from "./Tile.tsx";

/** The loader has no event for a batch that becomes ready. */
const POLL_MS = 100;

/** Another order has other batches, so it starts again. */
const reorder = (change: Partial<Settings>) => update({ ...change, ...FIRST_BATCH });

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
        onChange={(value) => (name === "prefetch" ? update : reorder)({ [name]: value })}
      />
    </div>
  );
  return (
    <>
      {number("Batch size", "batchSize")}
      {number("Prefetch", "prefetch")}
      {number("Seed", "seed")}
      <Checkbox label="Shuffle" on={settings.shuffle} onChange={(shuffle) => reorder({ shuffle })} />
      <Checkbox label="Drop last" on={settings.dropLast} onChange={(dropLast) => reorder({ dropLast })} />
    </>
  );
}

function LoaderFacts({ stepper, step, tokens }: { stepper: Stepper; step: Step; tokens: number | false }) {
  const { loader } = stepper;
  const [ready, setReady] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setReady(loader.ready), POLL_MS);
    return () => clearInterval(timer);
  }, [loader]);
  // The loader holds at most one epoch.
  const capacity = Math.min(loaderSettings.value.prefetch, stepper.batches);
  return (
    <section class="card" aria-label="Loader">
      <h2>Loader</h2>
      <Facts
        facts={{
          "Batches ready ahead": `${ready} of ${capacity}`,
          "Wait for this batch": `${count(step.waitedMs)} ms`,
          "Tokens in it": tokens !== false && count(tokens),
          "Padding in it": percent(paddingOf(step.room)),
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

/** The weights that its target gives its own class and its partner's. */
function Mix({ mixed: { weight, kept }, pair }: { mixed: Mixed; pair: Entry[] }) {
  const [own, other] = pair.map((entry) => fieldText(entry, entry.source.classField ?? "") || entry.key);
  if (weight === 1) return <span class="mix">Not mixed</span>;
  const text = `${kept ? "MixUp" : "CutMix"}: ${percent(weight)} ${own}, ${percent(1 - weight)} ${other}`;
  return (
    <span class="mix" title={text}>
      {text}
    </span>
  );
}

function Batch({ run, step, model }: { run: Run; step: Step; model: Model }) {
  const [members, items] = [membersOf(run), step.infos.map((info) => measure(run.stepper.gauge, info))];
  return (
    <>
      <h2 aria-live="polite">
        Epoch {step.epoch}, batch {count(step.batch + 1)} of {count(run.stepper.batches)}
        {step.errors.length > 0 && (
          <span class="muted"> · {count(step.errors.length)} failed and left out</span>
        )}
      </h2>
      <div class="batch">
        {members.map((entry, at) => {
          const [pictures, mixed, error] = [
            step.pictures[at],
            step.mixes[at],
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
              {error && <Cause error={error} place={entry.key} />}
              <Caption entry={entry} model={model} item={items[at]} status="Failed" />
              {mixed && <Mix mixed={mixed} pair={[entry, members[mixed.partner] as Entry]} />}
            </button>
          );
        })}
      </div>
      <div class="columns">
        <Tensors tensors={step.tensors} />
        <LoaderFacts
          stepper={run.stepper}
          step={step}
          tokens={model.knowsPatches && items.reduce((sum, { tokens }) => sum + tokens, 0)}
        />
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

function Current({ model }: { model: Model }) {
  const now = run.value;
  if (!isComplete.value) return <Unlisted />;
  if (now instanceof Error) {
    return (
      <p class="alert" role="alert">
        The loader stopped: {now.message}
      </p>
    );
  }
  if (now?.step) return <Batch run={now} step={now.step} model={model} />;
  return (
    <p class="nothing">
      {now ? "There are too few pictures for one full batch." : "Loading the first batch…"}
    </p>
  );
}

export function Batches({ survey }: { survey: Survey }) {
  return (
    <div class="view">
      <div class="row loader-options">
        <Options />
        <div class="row push">
          <button type="button" class="button" onClick={nextEpoch}>
            Next epoch
          </button>
          <button type="button" class="button primary" onClick={nextBatch}>
            Next batch <Icon name="forward" />
          </button>
        </div>
      </div>
      <Current model={survey.model} />
    </div>
  );
}
