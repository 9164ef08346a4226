// The picture that the model gets, at full size, with the patch under the pointer or the arrow keys named.

import { signal } from "@preact/signals";
import type { Info, Picture } from "patchfeed";
import { useState } from "preact/hooks";
import { canvasSize, patchIndex } from "../data/geometry.ts";
import { LinesToggle } from "./controls.tsx";
import { Frame, PatchLines, PictureCanvas } from "./frame.tsx";

const STEPS: Record<string, [number, number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

const lines = signal(true);

export function ModelInput(props: { info: Info; picture?: Picture; patchSize: number; mergeSize: number }) {
  const { info, picture, patchSize, mergeSize } = props;
  const { rows, columns } = info.grid;
  const [patch, setPatch] = useState<{ row: number; column: number }>();

  const pointAt = (row: number, column: number) =>
    setPatch({
      row: Math.max(0, Math.min(rows - 1, Math.floor(row))),
      column: Math.max(0, Math.min(columns - 1, Math.floor(column))),
    });

  const onPointer = (event: PointerEvent) => {
    const { left, top, width, height } = (event.currentTarget as Element).getBoundingClientRect();
    pointAt(((event.clientY - top) / height) * rows, ((event.clientX - left) / width) * columns);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    event.stopPropagation();
    pointAt((patch?.row ?? 0) + step[0], (patch?.column ?? 0) + step[1]);
  };

  const span = (at: number) => `${at * patchSize}–${(at + 1) * patchSize - 1}`;
  return (
    <figure>
      <figcaption class="row">
        Model input
        <span class="push">
          <LinesToggle state={lines} />
        </span>
      </figcaption>
      <Frame size={canvasSize(info)}>
        {picture && <PictureCanvas picture={picture} />}
        <PatchLines grid={info.grid} lines={lines.value}>
          {patch && <rect class="outline" x={patch.column} y={patch.row} width={1} height={1} />}
        </PatchLines>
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
            <strong>Patch {patchIndex(patch.row, patch.column, columns, mergeSize)}</strong>
            {` · row ${patch.row}, column ${patch.column} · x ${span(patch.column)}, y ${span(patch.row)}`}
          </>
        ) : (
          "Point at a patch for its index and coordinates."
        )}
      </p>
    </figure>
  );
}
