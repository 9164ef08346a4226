// One picture in several epochs, side by side: each view that is drawn of it, and the steps that made that.

import type { Draw, Marks, Sample, Step } from "patchfeed";
import { useState } from "preact/hooks";
import { inspect, type View } from "../data/inspection.ts";
import type { Model } from "../data/model.ts";
import { size } from "../format.ts";
import { Frame, PictureCanvas } from "./frame.tsx";
import { useAsync } from "./hooks.ts";
import { MarksLayer } from "./Marks.tsx";

/** With several views, each draw is a row of its own. */
const AT_A_TIME = { single: 6, multiple: 2 };

const spell = (value: unknown): string =>
  Array.isArray(value)
    ? value.map(spell).join(", ")
    : String(typeof value === "number" ? Number(value.toFixed(2)) : value);

/** A step's tooltip has all of it. */
function stepText({ op, size, box, resampler, fill, noise, filter, ...rest }: Step): string {
  const [[width, height], [left = 0, top = 0, right = 0, bottom = 0]] = [size ?? [], box ?? []] as [
    number[],
    number[],
  ];
  const words = [
    op,
    size && `${width} × ${height}`,
    box && `${right - left} × ${bottom - top} at ${left}, ${top}`,
    op === "resize" && filter,
    ...Object.entries(rest).map(([name, value]) => (op === "pad" ? `${name} ` : "") + spell(value)),
  ];
  return words.filter(Boolean).join(" ");
}

export function StepList({ steps }: { steps: Step[] }) {
  return (
    <ol class="steps">
      {steps.map((step) => (
        <li key={step} title={JSON.stringify(step)}>
          {stepText(step)}
        </li>
      ))}
    </ol>
  );
}

function Card({ view, title, marks, model }: { view: View; title: string; marks?: Marks; model: Model }) {
  const { whole, steps, info } = view;
  return (
    <div class="draw">
      <Frame size={whole}>
        <PictureCanvas picture={whole} />
        {marks && (
          <MarksLayer
            marks={marks}
            on="box"
            size={model.gauge.geometry(info).size}
            frame={whole}
            transform={[1, 0, 0, 1, info.zeros.left, info.zeros.top]}
          />
        )}
      </Frame>
      <strong>{title}</strong>
      <StepList steps={steps} />
    </div>
  );
}

interface Subject {
  model: Model;
  sample: Sample;
  /** Which of the sample's pictures. */
  picture: number;
  draw: Draw;
}

function Epoch({ model, sample, picture, draw }: Subject) {
  const found = useAsync(
    (signal) => inspect(model, sample, { ...draw, signal }),
    [model, sample, draw.seed, draw.epoch],
  );
  if (!found || found instanceof Error || "error" in found) {
    const message = found && ("error" in found ? found.error : found).message;
    return <p class="muted">{message && `Epoch ${draw.epoch}: ${message}`}</p>;
  }
  const views = found.pictures[picture] ?? [];
  if (views.length === 1)
    return <Card model={model} marks={found.marks} view={views[0] as View} title={`Epoch ${draw.epoch}`} />;
  return (
    <>
      <h3>Epoch {draw.epoch}</h3>
      {views.map((view, at) => (
        <Card key={view} model={model} view={view} title={`View ${at}, ${size(view.whole)}`} />
      ))}
    </>
  );
}

export function Draws({ hasViews, draw, ...subject }: Subject & { hasViews: boolean }) {
  const [pages, setPages] = useState(1);
  const length = pages * AT_A_TIME[hasViews ? "multiple" : "single"];
  const epochs = Array.from({ length }, (_, at) => draw.epoch + at);
  return (
    <section class="draws" aria-label="Draws">
      <div class="row">
        <h2>Draws</h2>
        <span class="muted">What the loader makes of this picture in each epoch, with seed {draw.seed}</span>
      </div>
      <div class="cards">
        {epochs.map((epoch) => (
          <Epoch key={epoch} {...subject} draw={{ ...draw, epoch }} />
        ))}
      </div>
      <button type="button" class="button" onClick={() => setPages(pages + 1)}>
        More draws
      </button>
    </section>
  );
}
