// A picture that the model gets, with the patch under the pointer or the arrow keys named.

import type { Picture } from "patchfeed";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Model } from "../data/model.ts";
import { Frame, Overlay, outline, PatchLines, PictureCanvas } from "./frame.tsx";

const STEPS: Record<string, [number, number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

/** `layer` covers it, and `children` are drawn over that, in its pixels. */
export function Patches(props: {
  picture: Picture;
  model: Model;
  lines: boolean;
  layer?: ComponentChildren;
  children?: ComponentChildren;
}) {
  const { picture, model } = props;
  const side = model.recipe.patchSize;
  const [rows, columns] = [Math.floor(picture.height / side), Math.floor(picture.width / side)];
  const cut = { x: 0, y: 0, width: columns * side, height: rows * side };
  const isRagged = cut.width < picture.width || cut.height < picture.height;
  const [patch, setPatch] = useState<{ row: number; column: number }>();

  const pointAt = (row: number, column: number) =>
    setPatch({
      row: Math.max(0, Math.min(rows - 1, Math.floor(row))),
      column: Math.max(0, Math.min(columns - 1, Math.floor(column))),
    });

  const onPointer = (event: PointerEvent) => {
    const { left, top, width, height } = (event.currentTarget as Element).getBoundingClientRect();
    const [x, y] = [
      ((event.clientX - left) / width) * picture.width,
      ((event.clientY - top) / height) * picture.height,
    ];
    if (x < cut.width && y < cut.height) pointAt(y / side, x / side);
    else setPatch(undefined);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    pointAt((patch?.row ?? 0) + step[0], (patch?.column ?? 0) + step[1]);
  };

  if (!model.knowsPatches) {
    return (
      <>
        <Frame size={picture}>
          <PictureCanvas picture={picture} />
          {props.layer}
          <Overlay size={picture}>{props.children}</Overlay>
        </Frame>
        <p class="muted">The model's configs name no patch size.</p>
      </>
    );
  }
  const span = (at: number) => `${at * side}–${(at + 1) * side - 1}`;
  return (
    <>
      <Frame size={picture}>
        <PictureCanvas picture={picture} />
        {props.layer}
        <Overlay size={picture}>
          {props.children}
          {isRagged && <path class="cropped" d={outline({ ...picture, x: 0, y: 0 }) + outline(cut)} />}
          {props.lines && <PatchLines size={picture} side={side} />}
          {patch && (
            <rect class="outline" x={patch.column * side} y={patch.row * side} width={side} height={side} />
          )}
        </Overlay>
        <button
          type="button"
          class="patches"
          aria-label="Patches. The arrow keys move between them."
          onPointerMove={onPointer}
          onPointerDown={onPointer}
          onPointerLeave={(event) => event.pointerType === "mouse" && setPatch(undefined)}
          onFocus={() => patch || pointAt(0, 0)}
          onBlur={() => setPatch(undefined)}
          onKeyDown={onKeyDown}
        />
      </Frame>
      <p class="muted" role="status">
        {patch ? (
          <>
            <strong>Patch {model.gauge.patchAt({ rows, columns }, patch.row, patch.column)}</strong>
            {` · row ${patch.row}, column ${patch.column} · x ${span(patch.column)}, y ${span(patch.row)}`}
          </>
        ) : (
          `Point at a patch for its index.${isRagged ? " No patch covers the shaded edge." : ""}`
        )}
      </p>
    </>
  );
}
