// How much of the dataset is measured, what was fetched for that, and the buttons that start and stop the rest.

import { computed } from "@preact/signals";
import { mayPass } from "../data/advice.ts";
import { traffic } from "../data/traffic.ts";
import { bytes, count, plural } from "../format.ts";
import { failures, findings, retry } from "../state/results.ts";
import { filter } from "../state/settings.ts";
import { entries, isComplete, sources } from "../state/sources.ts";

const MAX_HOSTS = 4;

const isDone = computed(() => isComplete.value && findings.value?.done === entries.value.length);
const measured = computed(
  () => `${count(findings.value?.done ?? 0)} of ${count(entries.value.length)}${isComplete.value ? "" : "+"}`,
);

function Rest() {
  const running = sources.value.every(({ eager }) => eager.value);
  const toggle = () => {
    for (const { eager } of sources.value) eager.value = !running;
  };
  return (
    <button type="button" class="link" onClick={toggle}>
      {running ? "Stop" : sources.value.some(({ isRemote }) => isRemote) ? "Fetch all" : "Resume"}
    </button>
  );
}

/** Says so where a view knows only part of the dataset. */
export function Unmeasured() {
  if (isDone.value) return null;
  return (
    <span class="muted">
      From the {measured.value} pictures measured so far. <Rest />
    </span>
  );
}

export function RetryAll() {
  const passing = failures.value.filter(({ error }) => mayPass(error));
  if (!passing.length) return null;
  return (
    <button type="button" class="link" onClick={() => retry(passing.map(({ entry }) => entry))}>
      Retry {count(passing.length)}
    </button>
  );
}

function Traffic() {
  const hosts = traffic.value;
  const others = hosts.slice(MAX_HOSTS);
  return (
    <ul class="traffic muted" aria-label="Fetched">
      {hosts.slice(0, MAX_HOSTS).map(([host, size]) => (
        <li key={host}>
          {bytes(size)} fetched from {host}
        </li>
      ))}
      {others.length > 0 && (
        <li>
          {bytes(others.reduce((sum, [, size]) => sum + size, 0))} from {plural(others.length, "other host")}
        </li>
      )}
      {sources.value.some(({ origin }) => !origin.isRemote) && <li>Local files never leave this machine.</li>}
    </ul>
  );
}

export function Progress() {
  const { done = 0, failed = 0 } = findings.value ?? {};
  return (
    <div class="progress">
      <div class="row">
        <span data-testid="progress">{isDone.value ? plural(done, "picture") : measured.value}</span>
        {failed > 0 && (
          <button type="button" class="link bad" onClick={() => filter({ show: "failed" })}>
            {count(failed)} failed
          </button>
        )}
        <span class="row push">
          {failed > 0 && <RetryAll />}
          {!isDone.value && <Rest />}
        </span>
      </div>
      <progress aria-label="Pictures measured" value={done} max={entries.value.length || 1} />
      <Traffic />
    </div>
  );
}
