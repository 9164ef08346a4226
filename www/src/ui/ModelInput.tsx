// What one model gets of a picture: the input or its tiles, its masks, and what was done on the way.

import type { Info, Margins, Rect, Room } from "patchfeed";
import { useState } from "preact/hooks";
import type { Inspection, Mask, View } from "../data/inspection.ts";
import { paddingOf } from "../data/measures.ts";
import type { Model } from "../data/model.ts";
import { count, percent, plural, size } from "../format.ts";
import { Facts } from "./controls.tsx";
import { StepList } from "./Draws.tsx";
import { Frame, Overlay, outline, PatchLines, PictureCanvas } from "./frame.tsx";
import { type Marked, MarksLayer } from "./Marks.tsx";
import { Patches } from "./Patches.tsx";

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

const place = (rect: Rect) => `${size(rect)} at ${rect.x}, ${rect.y}`;

function sides(margins: Margins): string | false {
  const given = Object.entries(margins).filter(([, pixels]) => pixels);
  return given.length > 0 && given.map(([side, pixels]) => `${pixels} ${side}`).join(", ");
}

/** In the order in which they happen. */
function Steps({ info, room, model }: { info: Info; room: Room; model: Model }) {
  const [{ recipe, knowsPatches }, turn] = [model, ORIENTATIONS[info.orientation]];
  // After an augmentation's steps, the rest of the info is about what they left.
  const isPlain = !info.steps.length;
  const [hasRegion, hasCrop] = [
    isPlain && size(info.region) !== size(info.source),
    size(info.crop) !== size(info.resized),
  ];
  const thumbnails = info.tiles.filter(({ thumbnail }) => thumbnail).length;
  const [share, positions] = [
    percent(paddingOf(room)),
    `${count(room.patches - room.filled)} of ${count(room.patches)}`,
  ];
  const grid = info.tile_grid ? "" : `${info.grid.rows} × ${info.grid.columns} = `;
  return (
    <Facts
      facts={{
        Orientation: turn ? `${turn} (EXIF ${info.orientation})` : false,
        Profile: info.profile && "Converted to sRGB",
        Alpha: info.alpha ? ALPHA[info.alpha] : false,
        Augmented: !isPlain && <StepList steps={info.steps} />,
        "Crop of the source": hasRegion && place(info.region),
        Turned: info.turned && "90° clockwise, to lie as the canvas",
        "Fill before the resize": sides(info.border),
        Resized:
          (isPlain || !info.steps.some(({ op }) => op === "resize")) &&
          `${size(info.resized)}, ${FILTERS[recipe.filter]}`,
        Crop: hasCrop ? place(info.crop) : isPlain && !hasRegion && "None",
        Mirrored: info.flip && "Left to right",
        Fill: sides(info.padding),
        Zeros: sides(info.zeros),
        Tiles: info.tile_grid
          ? `${info.tile_grid.rows} × ${info.tile_grid.columns}${thumbnails ? " and a thumbnail" : ""}`
          : false,
        Tokens: knowsPatches && grid + count(info.tokens),
        Padding: room.patches > room.filled && (knowsPatches ? `${positions} (${share})` : share),
      }}
    />
  );
}

function MaskView({ mask: { name, on, all, pictures } }: { mask: Mask }) {
  return (
    <div class="mask">
      <div class="strip">
        {pictures.map((picture) => (
          <PictureCanvas key={picture} picture={picture} />
        ))}
      </div>
      <span class="muted">
        <code>{name}</code> {count(on)} of {count(all)} on
      </span>
    </div>
  );
}

/** Outlines the picture inside its fill and zeros. */
function Margin({ info, content }: { info: Info; content: Rect }) {
  return sides(info.padding) || sides(info.zeros) ? <path class="edge" d={outline(content)} /> : null;
}

export function ModelInput(props: {
  inspection: Inspection;
  view: View;
  model: Model;
  lines: boolean;
  marked?: Marked;
}) {
  const { inspection, view, model, lines, marked } = props;
  const [{ masks, shapes, room }, { info, whole, tiles }] = [inspection, view];
  const { size: canvas, content } = model.gauge.geometry(info);
  const { left, top } = tiles.length ? { left: 0, top: 0 } : info.zeros;
  const layer = marked && (
    <MarksLayer {...marked} on="box" size={canvas} frame={whole} transform={[1, 0, 0, 1, left, top]} />
  );
  const [chosen, setChosen] = useState(-1);
  const picture = tiles.length ? tiles[chosen] : whole;
  const nameOf = (at: number) =>
    info.tiles[at] ? (info.tiles[at].thumbnail ? "Thumbnail" : `Tile ${at}`) : "Padding";
  return (
    <>
      {picture ? (
        <Patches picture={picture} model={model} lines={lines} layer={picture === whole && layer}>
          {picture === whole && <Margin info={info} content={content} />}
        </Patches>
      ) : (
        <>
          <Frame size={whole}>
            <PictureCanvas picture={whole} />
            {layer}
            <Overlay size={canvas}>
              <Margin info={info} content={content} />
              {lines &&
                model.knowsPatches &&
                info.tiles.map(
                  ({ rect, thumbnail }) =>
                    thumbnail || (
                      <g key={rect} transform={`translate(${rect.x} ${rect.y})`}>
                        <PatchLines size={rect} side={model.recipe.patchSize} whole={canvas} />
                      </g>
                    ),
                )}
              <path
                class="outline"
                d={info.tiles.map(({ rect, thumbnail }) => (thumbnail ? "" : outline(rect))).join("")}
              />
            </Overlay>
          </Frame>
          <p class="muted">The model gets {plural(tiles.length, "picture")}. Choose one for its patches.</p>
        </>
      )}
      <div class="about">
        {tiles.length > 0 && (
          <div class="strip tiles">
            {tiles.map((tile, at) => (
              <button
                key={tile}
                type="button"
                aria-pressed={at === chosen}
                onClick={() => setChosen(at === chosen ? -1 : at)}
              >
                <PictureCanvas picture={tile} />
                {nameOf(at)}
              </button>
            ))}
          </div>
        )}
        {masks.map((mask) => (
          <MaskView key={mask.name} mask={mask} />
        ))}
        <Steps info={info} room={room} model={model} />
        <section class="shapes" aria-label="Tensors">
          <Facts facts={Object.fromEntries(shapes)} />
        </section>
      </div>
    </>
  );
}
