// One entry in a dialog: the original beside the model's input, and what happened between them.

import type { Picture, Recipe } from "patchfeed";
import { useEffect, useState } from "preact/hooks";
import type { Entry } from "../data/inputs.ts";
import { measures } from "../data/measures.ts";
import type { Loaded, Survey } from "../data/survey.ts";
import { count, percent, size } from "../format.ts";
import { detail, findings } from "../state.ts";
import { Dialog, Facts, IconButton, PaddingMeter } from "./controls.tsx";
import { Cause } from "./frame.tsx";
import { ModelInput } from "./ModelInput.tsx";
import { Original } from "./Original.tsx";

const ORIENTATIONS: Record<number, string> = {
  2: "Mirrored left to right",
  3: "Turned 180°",
  4: "Mirrored top to bottom",
  5: "Transposed",
  6: "Turned 90° clockwise",
  7: "Transposed, turned 180°",
  8: "Turned 90° anticlockwise",
};
const ALPHA = { black: "Blended onto black", white: "Blended onto white", drop: "Dropped" };
const FILTERS = { bilinear: "bilinear", bicubic: "bicubic", lanczos: "Lanczos", nearest: "nearest" };

function Findings({ item, recipe }: { item: Loaded; recipe: Recipe }) {
  const { info, length } = item;
  const turn = ORIENTATIONS[info.orientation];
  const padding = measures.padding(item);
  return (
    <div class="findings">
      <section class="card">
        <h2>Applied</h2>
        <Facts
          facts={{
            Orientation: turn ? `${turn} (EXIF ${info.orientation})` : "None applied",
            Profile: info.profile ? "Converted to sRGB" : "None applied",
            Alpha: info.alpha ? ALPHA[info.alpha] : "Opaque",
          }}
        />
      </section>
      <section class="card">
        <h2>Size</h2>
        <Facts
          facts={{
            Source: `${size(info.source)}, ${info.format.toUpperCase()}`,
            Resized: `${size(info.resized)}, ${FILTERS[recipe.filter]}`,
            Crop:
              size(info.crop) === size(info.resized)
                ? "None"
                : `${size(info.crop)} at ${info.crop.x}, ${info.crop.y}`,
          }}
        />
      </section>
      <section class="card">
        <h2>Sequence</h2>
        <Facts
          facts={{
            Tokens: info.tile_grid
              ? `${count(info.tokens)} in ${count(info.tiles.length)} tiles`
              : `${info.grid.rows} × ${info.grid.columns} = ${count(info.tokens)}`,
            Padding: `${count(length - info.tokens)} of ${count(length)} (${percent(padding)})`,
          }}
        />
        <PaddingMeter padding={padding} />
      </section>
    </div>
  );
}

function Comparison({ entry, survey }: { entry: Entry; survey: Survey }) {
  const [picture, setPicture] = useState<Picture>();
  useEffect(() => {
    const unwanted = new AbortController();
    void survey.picture(entry, unwanted.signal).then(setPicture);
    return () => unwanted.abort();
  }, [entry, survey]);

  const { results, progress } = findings.value;
  const result = results.get(entry);
  if (!result)
    return <p class="nothing">{progress?.cancelled ? "Not loaded: the run was cancelled." : "Loading…"}</p>;
  if (!result.ok) return <Cause error={result.error} />;
  const { recipe } = survey.pool;
  return (
    <>
      <div class="compare">
        <Original entry={entry} item={result} />
        <ModelInput
          info={result.info}
          picture={picture}
          patchSize={recipe.patchSize}
          mergeSize={recipe.mergeSize}
        />
      </div>
      <Findings item={result} recipe={recipe} />
    </>
  );
}

export function Detail({ entry, among, survey }: { entry: Entry; among: Entry[]; survey: Survey }) {
  const at = among.indexOf(entry);
  const step = (by: number) => {
    detail.value = { entry: among.at((at + by) % among.length) ?? entry, among };
  };
  const close = () => {
    detail.value = undefined;
  };
  const onKeyDown = ({ key }: KeyboardEvent) => {
    if (key === "ArrowLeft") step(-1);
    if (key === "ArrowRight") step(1);
  };
  return (
    <Dialog label={entry.key} onClose={close} onKeyDown={onKeyDown}>
      <div class="detail">
        <header class="row">
          <h2 class="key" title={entry.key}>
            {entry.key}
          </h2>
          <span class="muted">
            {count(at + 1)} of {count(among.length)}
          </span>
          <IconButton icon="back" label="Previous picture" onClick={() => step(-1)} />
          <IconButton icon="forward" label="Next picture" onClick={() => step(1)} />
          <IconButton icon="close" label="Close" onClick={close} />
        </header>
        <Comparison key={entry} entry={entry} survey={survey} />
      </div>
    </Dialog>
  );
}
