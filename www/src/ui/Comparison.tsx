// One sample's original beside what one model, or two, get of it; and below them its draws.

import type { Fault } from "patchfeed";
import { useMemo, useState } from "preact/hooks";
import { type Inspection, inspect, type View } from "../data/inspection.ts";
import { Model, titleOf } from "../data/model.ts";
import { asSample, type Entry } from "../data/source.ts";
import type { Survey } from "../data/survey.ts";
import { retryModel, second } from "../state/models.ts";
import { retry } from "../state/results.ts";
import { settings } from "../state/settings.ts";
import { Draws } from "./Draws.tsx";
import { FieldList } from "./FieldList.tsx";
import { Cause, Frame, PictureCanvas } from "./frame.tsx";
import { useAsync } from "./hooks.ts";
import { type Marked, markedOf } from "./Marks.tsx";
import { ModelInput } from "./ModelInput.tsx";
import { Original } from "./Original.tsx";
import { tokensOf } from "./Tile.tsx";

type Found = Inspection | { error: Fault } | Error | undefined;

const isInspection = (found: Found): found is Inspection => found !== undefined && "pictures" in found;
const faultOf = (found: Exclude<Found, Inspection>): Fault | undefined =>
  found instanceof Error ? { stage: "worker", kind: "other", message: found.message } : found?.error;
const viewOf = (found: Found, picture: number) =>
  isInspection(found) ? found.pictures[picture]?.[0] : undefined;

function Pane(props: {
  label: string;
  name: string;
  model?: Model;
  found: Found;
  picture: number;
  lines: boolean;
  marked?: Marked;
  onRetry?(): void;
}) {
  const { label, name, model, found, picture, lines, marked, onRetry } = props;
  const [view, error] = [viewOf(found, picture), isInspection(found) ? undefined : faultOf(found)];
  return (
    <figure aria-label={label}>
      <figcaption class="row">
        <span class="title">{titleOf(name)}</span>
        {model && view && <span class="chip push">{tokensOf(view.info.tokens, model)}</span>}
      </figcaption>
      {model && view && isInspection(found) ? (
        <ModelInput
          key={picture}
          inspection={found}
          view={view}
          model={model}
          lines={lines}
          marked={marked}
        />
      ) : error ? (
        <Cause error={error} onRetry={onRetry} />
      ) : (
        <Frame />
      )}
    </figure>
  );
}

/** A list's pictures, as the model gets them. */
function Strip(props: { views: View[]; chosen: number; onChoose(at: number): void }) {
  return (
    <section class="strip tiles listed" aria-label="The sample's pictures">
      {props.views.map((view, at) => (
        <button
          key={view}
          type="button"
          aria-pressed={at === props.chosen}
          onClick={() => props.onChoose(at)}
        >
          <PictureCanvas picture={view.whole} />
          {view.info.frame ? `Frame ${view.info.frame.number}` : `Picture ${at}`}
        </button>
      ))}
    </section>
  );
}

export function Comparison(props: {
  entry: Entry;
  survey: Survey;
  epoch: number;
  lines: boolean;
  hasMarks: boolean;
}) {
  const { entry, survey, epoch, lines, hasMarks } = props;
  const [tries, setTries] = useState(0);
  const [picture, setPicture] = useState(0);
  const contents = useAsync((unwanted) => entry.source.read(entry, unwanted), [entry, tries]);
  const { data, pictures: files } = contents && "data" in contents ? contents : {};
  const sample = useMemo(() => data && asSample(entry, data), [data]);
  const draw = { seed: survey.seed, epoch, index: survey.indexOf(entry) };
  const useInspection = (model?: Model) =>
    useAsync(
      (signal) => model && sample && inspect(model, sample, { ...draw, signal }),
      [model, sample, draw.seed, epoch],
    );
  const [{ model }, other] = [survey, second.value instanceof Model ? second.value : undefined];
  const [own, theirs] = [useInspection(model), useInspection(other)];

  const error = contents && !("data" in contents) ? faultOf(contents) : undefined;
  const onRetry = () => {
    retry([entry]);
    setTries(tries + 1);
  };
  const pictures = isInspection(own) ? own.pictures : undefined;
  if (error || pictures?.length === 0) {
    return (
      <>
        {error ? (
          <Cause error={error} place={entry.key} onRetry={onRetry} />
        ) : (
          <p>This sample has no picture.</p>
        )}
        <FieldList entry={entry} />
      </>
    );
  }
  const seenBy = (model: Model | undefined, view?: View) =>
    model && view ? [{ model, info: view.info }] : [];
  const [seen, alsoSeen] = [
    ...seenBy(model, viewOf(own, picture)),
    ...seenBy(other, viewOf(theirs, picture)),
  ];
  const [{ compare }, file] = [settings.value, files?.[seen?.info.frame?.number ?? picture] ?? data];
  const marksOf = (found: Found) =>
    hasMarks && isInspection(found) ? markedOf(entry, found.marks) : undefined;
  const hasFailed = second.value instanceof Error;
  return (
    <>
      {pictures && pictures.length > 1 && (
        <Strip views={pictures.map(([first]) => first as View)} chosen={picture} onChoose={setPicture} />
      )}
      <div class="compare">
        {seen && file ? (
          <Original entry={entry} data={file} seen={seen} other={alsoSeen} marked={marksOf(own)} />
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
          name={model.choice.model}
          model={model}
          found={own}
          marked={marksOf(own)}
          picture={picture}
          lines={lines}
        />
        {compare && (
          <Pane
            label="Second model's input"
            name={compare}
            model={other}
            marked={marksOf(theirs)}
            found={hasFailed ? (second.value as Error) : theirs}
            picture={picture}
            lines={lines}
            onRetry={hasFailed ? () => retryModel("second") : undefined}
          />
        )}
      </div>
      {model.isRandom && sample && pictures && (
        <Draws {...{ model, sample, picture, draw }} hasViews={pictures.some((views) => views.length > 1)} />
      )}
    </>
  );
}
