// The pieces that show one picture, in a tile or in the detail view.

import type { Fault, Info, Picture, Size } from "patchfeed";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** Stacks its children in the largest box of `size`'s shape that fits. */
export function Frame(props: { size?: Size; stale?: boolean; children: ComponentChildren }) {
  const { size, stale, children } = props;
  return (
    <div class={size ? "well" : "well empty"}>
      <div
        class={stale ? "frame stale" : "frame"}
        style={{ "--aspect": size ? size.width / size.height : 1 }}
      >
        {children}
      </div>
    </div>
  );
}

/** An overlay in which one unit is one patch. */
export function PatchLines(props: { grid: Info["grid"]; lines: boolean; children?: ComponentChildren }) {
  const { rows, columns } = props.grid;
  let path = "";
  for (let row = 1; row < rows; row++) path += `M0 ${row}H${columns}`;
  for (let column = 1; column < columns; column++) path += `M${column} 0V${rows}`;
  return (
    <svg class="lines" viewBox={`0 0 ${columns} ${rows}`} preserveAspectRatio="none" aria-hidden="true">
      {props.lines && <path d={path} />}
      {props.children}
    </svg>
  );
}

export function Cause({ error }: { error: Fault }) {
  return (
    <div class="cause" title={error.message}>
      <span class="stage">{error.stage}</span>
      <p>{error.message}</p>
    </div>
  );
}

export function PictureCanvas({ picture }: { picture: Picture }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { data, width, height } = picture;
  useLayoutEffect(() => {
    canvas.current?.getContext("2d")?.putImageData(new ImageData(data, width, height), 0, 0);
  }, [data, width, height]);
  // Smoothing would hide how few pixels a tiny input has.
  const coarse = Math.max(width, height) <= 128;
  return <canvas ref={canvas} class={coarse ? "coarse" : undefined} width={width} height={height} />;
}
