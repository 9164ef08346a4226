// One entry in a dialog: the original beside what one model, or two, get of it.

import type { Fault } from "patchfeed";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { type Inspection, inspect } from "../data/inspection.ts";
import { Model, titleOf } from "../data/model.ts";
import { asSample, type Entry } from "../data/source.ts";
import type { Survey } from "../data/survey.ts";
import { count, plural } from "../format.ts";
import { membersOf, run } from "../state/batches.ts";
import { second } from "../state/models.ts";
import { openDetail, retry, shown } from "../state/results.ts";
import { settings, update } from "../state/settings.ts";
import { Dialog, IconButton, LinesToggle } from "./controls.tsx";
import { Cause, Frame, Key } from "./frame.tsx";
import { useAsync } from "./hooks.ts";
import { ModelForm, ModelSelect } from "./ModelControls.tsx";
import { ModelInput } from "./ModelInput.tsx";
import { FieldList, Original } from "./Original.tsx";

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

type Found = Inspection | { error: Fault } | Error | undefined;

const isInspection = (found: Found): found is Inspection => found !== undefined && "info" in found;
const faultOf = (found: Exclude<Found, Inspection>): Fault | undefined =>
  found instanceof Error ? { stage: "worker", kind: "other", message: found.message } : found?.error;

function Pane(props: {
  label: string;
  title: ComponentChildren;
  model?: Model;
  found: Found;
  lines: boolean;
}) {
  const { label, title, model, found, lines } = props;
  const error = isInspection(found) ? undefined : faultOf(found);
  return (
    <figure aria-label={label}>
      <figcaption class="row">
        {title}
        {isInspection(found) && <span class="chip push">{plural(found.info.tokens, "token")}</span>}
      </figcaption>
      {model && isInspection(found) ? (
        <ModelInput inspection={found} recipe={model.recipe} lines={lines} />
      ) : error ? (
        <Cause error={error} />
      ) : (
        <Frame />
      )}
    </figure>
  );
}

function Comparison({
  entry,
  survey,
  epoch,
  lines,
}: {
  entry: Entry;
  survey: Survey;
  epoch: number;
  lines: boolean;
}) {
  const [tries, setTries] = useState(0);
  const contents = useAsync((unwanted) => entry.source.read(entry, unwanted), [entry, tries]);
  const data = contents && "data" in contents ? contents.data : undefined;
  const draw = { seed: survey.seed, epoch, index: survey.indexOf(entry) };
  const useInspection = (model?: Model) =>
    useAsync(
      (signal) => model && data && inspect(model, asSample(entry, data), { ...draw, signal }),
      [model, data, draw.seed, epoch],
    );
  const other = second.value instanceof Model ? second.value : undefined;
  const [own, theirs] = [useInspection(survey.model), useInspection(other)];

  const error = contents && !("data" in contents) ? faultOf(contents) : undefined;
  const onRetry = () => {
    retry([entry]);
    setTries(tries + 1);
  };
  if (error) {
    return (
      <>
        <Cause error={error} onRetry={onRetry} />
        <FieldList entry={entry} />
      </>
    );
  }
  const seenBy = (model: Model | undefined, found: Found) =>
    model && isInspection(found) ? [{ recipe: model.recipe, info: found.info }] : [];
  const [seen, alsoSeen] = [...seenBy(survey.model, own), ...seenBy(other, theirs)];
  const { compare } = settings.value;
  const named = (name: string) => <span class="title">{titleOf(name)}</span>;
  return (
    <div class="compare">
      {seen && data ? (
        <Original entry={entry} data={data} seen={seen} other={alsoSeen} />
      ) : (
        <figure aria-label="Original">
          <figcaption class="row">Original</figcaption>
          <Frame />
          <p />
          <FieldList entry={entry} />
        </figure>
      )}
      <Pane
        label="Model input"
        title={named(survey.model.choice.model)}
        model={survey.model}
        found={own}
        lines={lines}
      />
      {compare && (
        <Pane
          label="Second model's input"
          title={named(compare)}
          model={other}
          found={second.value instanceof Error ? second.value : theirs}
          lines={lines}
        />
      )}
    </div>
  );
}

function Finding({ entry, survey }: { entry: Entry; survey: Survey }) {
  const result = survey.progress.value && survey.results.get(entry);
  const first = survey.duplicateOf(entry);
  if (result?.ok && result.flat) return <span class="finding">Flat: the model sees one colour.</span>;
  if (!first) return null;
  return (
    <span class="finding">
      A duplicate of{" "}
      <button type="button" class="link" onClick={() => openDetail(first)}>
        <Key name={first.key} />
      </button>
    </span>
  );
}

export function Detail({ entry, survey }: { entry: Entry; survey: Survey }) {
  const [lines, setLines] = useState(true);
  // Over a batch, it steps through that, and shows the draws of its epoch.
  const batch = settings.value.view === "Batches" && !(run.value instanceof Error) ? run.value : undefined;
  const among = batch ? membersOf(batch) : shown.value;
  const at = among.indexOf(entry);
  const step = (by: number) => openDetail(among.at((at + by) % among.length) ?? entry, "amend");
  const close = () => openDetail(undefined);
  const compareWith = (compare: string) => update({ compare });

  useEffect(() => {
    entry.source.lookAt(entry);
    if (!survey.results.has(entry)) void survey.measure(entry);
  }, [entry, survey]);

  // On the window, since whatever has the focus may go with the picture.
  useLayoutEffect(() => {
    const onKeyDown = ({ key, target, altKey, defaultPrevented }: KeyboardEvent) => {
      const isTaken =
        altKey || defaultPrevented || (target instanceof Element && target.matches("input, select"));
      if (STEPS[key] && !isTaken) step(STEPS[key]);
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });

  return (
    <Dialog label={entry.key} onClose={close}>
      <div class="detail">
        <header class="row">
          <h2>
            <Key name={entry.key} />
          </h2>
          <span class="muted">{at >= 0 && `${count(at + 1)} of ${count(among.length)}`}</span>
          <IconButton icon="back" label="Previous picture" onClick={() => step(-1)} />
          <IconButton icon="forward" label="Next picture" onClick={() => step(1)} />
          <IconButton icon="close" label="Close" onClick={close} />
        </header>
        <div class="row tools">
          <LinesToggle on={lines} onChange={setLines} />
          <Finding entry={entry} survey={survey} />
          <div class="row push">
            <ModelSelect
              label="Second model"
              value={settings.value.compare}
              none="Compare with…"
              onChange={compareWith}
            />
            <ModelForm label="A second model's name on the hub" onChoose={compareWith} />
          </div>
        </div>
        <Comparison key={entry} entry={entry} survey={survey} epoch={batch?.step?.epoch ?? 0} lines={lines} />
      </div>
    </Dialog>
  );
}
