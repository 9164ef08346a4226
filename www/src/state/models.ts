// The models in force. They follow the settings, and a setting that is refused goes back to what it was.

import { batch, computed, effect, signal } from "@preact/signals";
import { advise, problemOf } from "../data/advice.ts";
import type { Dropped } from "../data/inputs.ts";
import { type Choice, dropped, isRemote, Model, readDropped, titleOf } from "../data/model.ts";
import { numbered } from "../format.ts";
import { notify } from "./notices.ts";
import { DEFAULTS, NO_OVERRIDES, part, update } from "./settings.ts";

/** A dragged slider rests for this long before a pool starts. */
const SETTLE_MS = 80;
/**
 * One core is left for scrolling and painting. A worker keeps the memory of the largest picture it has met,
 * so many cores would fill the tab.
 */
const WORKERS = Math.max(1, Math.min(6, navigator.hardwareConcurrency - 1));

const wanted = part("model", "hub", ...(Object.keys(NO_OVERRIDES) as (keyof typeof NO_OVERRIDES)[]));
const compared = part("compare", "hub");

/** Absent until the first pool has started. */
export const model = signal<Model>();
/** Why the last override was not applied. */
export const refusal = signal("");
/** Why the model in the address is not the one in force. Its host may come back, so the address keeps it. */
export const failure = signal("");
export const isChanging = computed(
  () => !failure.value && JSON.stringify(model.value?.choice) !== JSON.stringify(wanted.value),
);
/** Each try starts the model, or the second one, again. */
const tries = { first: signal(0), second: signal(0) };
export const retryModel = (which: keyof typeof tries) => void tries[which].value++;
/** The second model of the detail view, or why there is none. */
export const second = signal<Model | Error>();
/** The models that have worked, which stay on offer beside the named recipes. */
export const used = signal<string[]>([]);

function remember(name: string): void {
  if (!used.value.includes(name)) used.value = [...used.value, name];
}

/** Puts the model in force back in the address. */
export function giveUpModel(): void {
  const inForce = model.value?.choice ?? { model: DEFAULTS.model, ...NO_OVERRIDES };
  update({ ...inForce, hub: wanted.value.hub }, "amend");
}

function refuse(choice: Choice, error: unknown): void {
  const [why, inForce] = [advise(problemOf(error), choice.model), model.value?.choice];
  if (choice.model === inForce?.model) refusal.value = why;
  else if (isRemote(choice.model)) {
    failure.value = `The model was not loaded${inForce ? `, so this is still ${titleOf(inForce.model)}` : ""}. ${why}`;
    return;
  } else notify("model", `The model was not applied. ${why}`, () => update(choice));
  giveUpModel();
}

async function start(choice: Choice, replaced: AbortSignal): Promise<void> {
  try {
    const started = await Model.start(choice, WORKERS, replaced);
    if (replaced.aborted) return started.close();
    const previous = model.value;
    batch(() => {
      if (previous) notify("model", "");
      refusal.value = "";
      remember(choice.model);
      model.value = started;
    });
    previous?.close();
  } catch (error) {
    if (!replaced.aborted) refuse(choice, error);
  }
}

effect(() => {
  const [choice, replaced] = [wanted.value, new AbortController(), tries.first.value];
  failure.value = "";
  if (!isChanging.peek()) return;
  const timer = setTimeout(() => start(choice, replaced.signal), model.peek() ? SETTLE_MS : 0);
  return () => {
    clearTimeout(timer);
    replaced.abort();
  };
});

effect(() => {
  const [{ compare, hub }, replaced] = [compared.value, new AbortController(), tries.second.value];
  second.value = undefined;
  if (!compare) return;
  const starting = Model.start({ model: compare, hub, ...NO_OVERRIDES }, 1, replaced.signal).catch(
    (error) => new Error(advise(problemOf(error), compare)),
  );
  void starting.then((started) => {
    if (replaced.signal.aborted) return;
    if (started instanceof Model) remember(compare);
    second.value = started;
  });
  return () => {
    replaced.abort();
    void starting.then((started) => started instanceof Model && started.close());
  };
});

export function chooseModel(name: string): void {
  notify("model", "");
  if (failure.value) retryModel("first");
  update({ model: name, patch: 0, budget: 0, resampler: "", clip: false, frames: "" });
}

/**
 * Makes dropped configs the model. A `config.json` that comes alone joins the loose config in force,
 * unless it is a whole model's, as timm's is.
 */
export async function chooseDropped(given: Dropped): Promise<void> {
  const inForce = dropped.get(model.value?.choice.model ?? "");
  const isLoose = (files: Dropped) => !files.folder;
  const joins =
    inForce &&
    [inForce, given].every(isLoose) &&
    given.files.every(({ name }) => name === "config.json") &&
    inForce.files.some(({ name }) => name.endsWith("processor_config.json")) &&
    !(await readDropped(given).catch(() => false));
  const others = joins ? inForce.files.filter(({ name }) => name !== "config.json") : [];
  const files = [...others, ...given.files];
  const title = given.folder ?? files.map(({ name }) => name).join(" + ");
  const name = `file:${numbered(title, (title) => dropped.has(`file:${title}`))}`;
  dropped.set(name, { ...given, files });
  chooseModel(name);
}
