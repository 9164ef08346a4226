// A picture's boxes or mask, as a layer over it and as a list.

import type { Marks, Size } from "patchfeed";
import { useLayoutEffect, useRef } from "preact/hooks";
import { classNamesOf, SHOWS } from "../data/fields.ts";
import { cssColourOf, type Layer, paintMarks, targetsOf } from "../data/marks.ts";
import type { Entry } from "../data/source.ts";
import { count } from "../format.ts";

const SIDE = 1000;

export interface Marked {
  marks: Marks;
  nameOf(number: number): string;
}

export const markedOf = ({ source }: Entry, marks: Marks | undefined): Marked | undefined =>
  marks && { marks, nameOf: (number) => classNamesOf(source, SHOWS)?.[number] ?? `class ${number}` };

/** `transform` leads to the pixels of the `frame` that it covers. */
export function MarksLayer({ frame, ...layer }: Omit<Layer, "line"> & { frame: Size }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const scale = SIDE / Math.max(frame.width, frame.height);
  useLayoutEffect(() => {
    const size = { width: Math.ceil(scale * frame.width), height: Math.ceil(scale * frame.height) };
    const context = canvas.current && Object.assign(canvas.current, size).getContext("2d");
    const transform = layer.transform.map((it) => scale * it) as Layer["transform"];
    if (context) paintMarks(context, { ...layer, transform, line: 4 });
  }, [layer.marks, String(layer.transform), scale]);
  return <canvas ref={canvas} class="marks" />;
}

export function TargetList({ marks, nameOf }: Marked) {
  const byClass = [...Map.groupBy(targetsOf(marks), (target) => target.class)];
  return (
    <ul class="targets" aria-label="Targets">
      {!byClass.length && <li class="muted">It has no objects.</li>}
      {byClass.map(([number, all]) => {
        const lost = all.filter(({ isLost }) => isLost).length;
        return (
          <li key={number} style={{ "--colour": cssColourOf(number) }}>
            {nameOf(number)}
            {all.length > 1 && ` × ${count(all.length)}`}
            {lost > 0 && <em>{lost < all.length ? `, ${count(lost)}` : ","} cropped away</em>}
          </li>
        );
      })}
    </ul>
  );
}
