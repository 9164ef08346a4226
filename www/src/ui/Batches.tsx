// Steps through the loader's epochs, as a training loop would.

import type { Loader } from "patchfeed";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Entry, toInputs } from "../data/inputs.ts";
import { type Step, Stepper } from "../data/stepper.ts";
import type { Survey } from "../data/survey.ts";
import { bytes, count, messageOf, percent } from "../format.ts";
import { detail, entries, type LoaderSettings, loaderSettings } from "../state.ts";
import { Facts, Icon, NumberInput } from "./controls.tsx";
import { Cause, Frame, PictureCanvas } from "./frame.tsx";
import { Caption } from "./Tile.tsx";

/** The loader has no event for a batch that becomes ready. */
const POLL_MS = 100;

function Options() {
  const settings = loaderSettings.value;
  const change = (part: Partial<LoaderSettings>) => {
    loaderSettings.value = { ...settings, ...part };
  };
  const number = (label: string, name: "batchSize" | "prefetch" | "seed", min: number, max: number) => (
    <div class="field">
      <span>{label}</span>
      <NumberInput
        label={label}
        value={settings[name]}
        min={min}
        max={max}
        disabled={name === "seed" && !settings.shuffle}
        onChange={(value) => change({ [name]: value })}
      />
    </div>
  );
  const checkbox = (label: string, name: "shuffle" | "dropLast") => (
    <label class="row">
      <input type="checkbox" checked={settings[name]} onChange={() => change({ [name]: !settings[name] })} />
      {label}
    </label>
  );
  return (
    <>
      {number("Batch size", "batchSize", 1, 64)}
      {number("Prefetch", "prefetch", 1, 16)}
      {number("Seed", "seed", 0, Number.MAX_SAFE_INTEGER)}
      {checkbox("Shuffle", "shuffle")}
      {checkbox("Drop last", "dropLast")}
    </>
  );
}

function LoaderFacts({ loader, step, budget }: { loader: Loader; step: Step; budget: number | null }) {
  const [ready, setReady] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setReady(loader.ready), POLL_MS);
    return () => clearInterval(timer);
  }, [loader]);
  // The loader holds at most one epoch.
  const capacity = Math.min(loaderSettings.value.prefetch, step.batches);
  const tokens = step.infos.reduce((sum, info) => sum + info.tokens, 0);
  const length = budget === null ? tokens : budget * step.infos.length;
  return (
    <section class="card" aria-label="Loader">
      <h2>Loader</h2>
      <Facts
        facts={{
          "Batches ready ahead": `${ready} of ${capacity}`,
          "Wait for this batch": `${count(step.waitedMs)} ms`,
          "Tokens in it": `${count(tokens)}, and ${percent(length && 1 - tokens / length)} padding`,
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
      {!tensors.length && <p class="muted">None: every file of this batch failed.</p>}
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

interface Run {
  stepper: Stepper;
  entries: Entry[];
  step?: Step;
}

function Batch({ stepper, entries, step }: Required<Run>) {
  const indices = [...step.indices, ...step.errors.map(({ index }) => index)];
  const among = indices.map((index) => entries[index] as Entry);
  return (
    <>
      <h2 aria-live="polite">
        Epoch {step.epoch}, batch {count(step.number)} of {count(step.batches)}
        {step.errors.length > 0 && (
          <span class="muted"> · {count(step.errors.length)} failed and left out</span>
        )}
      </h2>
      <div class="batch">
        {among.map((entry, at) => {
          const [picture, error] = [step.pictures[at], step.errors[at - step.indices.length]];
          return (
            <button
              key={entry}
              type="button"
              class="tile"
              onClick={() => {
                detail.value = { entry, among };
              }}
            >
              {picture && (
                <Frame size={picture}>
                  <PictureCanvas picture={picture} />
                </Frame>
              )}
              {error && <Cause error={error} />}
              <Caption name={entry.key} info={step.infos[at]} status="Failed" />
            </button>
          );
        })}
      </div>
      <div class="columns">
        <Tensors tensors={step.tensors} />
        <LoaderFacts loader={stepper.loader} step={step} budget={stepper.recipe.maxSeqLen} />
      </div>
    </>
  );
}

export function Batches({ survey }: { survey: Survey }) {
  const [run, setRun] = useState<Run>();
  const [error, setError] = useState<string>();
  // Queues a step behind the one under way, so that quick clicks all count.
  const advance = useRef<(method: "nextBatch" | "nextEpoch") => void>(() => {});
  const all = entries.value;
  const { batchSize, prefetch, shuffle, seed, dropLast } = loaderSettings.value;

  useEffect(() => {
    const replaced = new AbortController();
    const { signal } = replaced;
    const options = { batchSize, prefetch, dropLast, shuffle: shuffle ? seed : undefined, signal };
    let queue = toInputs(all).then(
      (inputs) => new Stepper(survey.pool.loader(inputs, options), survey.pool.recipe),
    );
    advance.current = (method) => {
      queue = queue.then(async (stepper) => {
        const step = await stepper[method]();
        if (!signal.aborted) setRun({ stepper, entries: all, step });
        return stepper;
      });
      queue.catch((cause) => signal.aborted || setError(messageOf(cause)));
    };
    setError(undefined);
    advance.current("nextBatch");
    return () => replaced.abort();
  }, [survey, all, batchSize, prefetch, shuffle, seed, dropLast]);

  return (
    <div class="view">
      <div class="row loader-options">
        <Options />
        <div class="row push">
          <button type="button" class="button" onClick={() => advance.current("nextEpoch")}>
            Next epoch
          </button>
          <button type="button" class="button primary" onClick={() => advance.current("nextBatch")}>
            Next batch <Icon name="forward" />
          </button>
        </div>
      </div>
      {error && (
        <p class="alert" role="alert">
          The loader stopped: {error}
        </p>
      )}
      {run?.step ? (
        <Batch {...run} step={run.step} />
      ) : (
        !error && (
          <p class="nothing">
            {run ? "There are too few files for one full batch." : "Loading the first batch…"}
          </p>
        )
      )}
    </div>
  );
}
