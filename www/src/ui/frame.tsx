// The pieces that show one picture, in a tile or in the detail view.

import type { Fault, Picture, Point, Rect, Size } from "patchfeed";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { advise, BRIEFLY, mayPass } from "../data/advice.ts";

/** Stacks its children in the largest box of `size`'s shape that fits. */
export function Frame(props: { size?: Size; stale?: boolean; children?: ComponentChildren }) {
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

/** A drawing over a picture, in that picture's pixels. */
export function Overlay({ size, children }: { size: Size; children: ComponentChildren }) {
  return (
    <svg
      class="overlay"
      viewBox={`0 0 ${size.width} ${size.height}`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      {children}
    </svg>
  );
}

export const outline = ({ x, y, width, height }: Rect) => `M${x} ${y}h${width}v${height}h${-width}z`;

export const polygon = (corners: Point[]) => (corners.length ? `M${corners.join("L")}z` : "");

/**
 * The edges of the whole patches. Where `side` does not divide the size, a strip is left over.
 * The more patches the `whole` picture has, the thinner they are, so that they never cover it.
 */
export function PatchLines({ size, side, whole = size }: { size: Size; side: number; whole?: Size }) {
  const [width, height] = [size.width - (size.width % side), size.height - (size.height % side)];
  let path = "";
  for (let y = side; y < size.height; y += side) path += `M0 ${y}H${width}`;
  for (let x = side; x < size.width; x += side) path += `M${x} 0V${height}`;
  return <path class="lines" d={path} style={{ "--patches": Math.max(whole.width, whole.height) / side }} />;
}

/** Only a failure that may pass is offered another try. */
export function Cause({ error, place = "", onRetry }: { error: Fault; place?: string; onRetry?(): void }) {
  const message = advise(error, place);
  return (
    <div class="cause" title={message}>
      <div class="row">
        <span class="stage">{error.stage}</span>
        {onRetry && mayPass(error) && (
          <button type="button" class="retry" onClick={onRetry}>
            Try again
          </button>
        )}
      </div>
      <p data-briefly={`${BRIEFLY[error.kind]}. Open it for the cause.`}>
        <span>{message}</span>
      </p>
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

/** A key on one line. A long one loses its start, since its end tells it from its neighbours. */
export function Key({ name }: { name: string }) {
  const [, folder, last] = /^(.*(?:\/|::)(?=.))?(.*)$/s.exec(name) ?? [];
  return (
    <span class="key" title={name}>
      <bdi dir="ltr">
        <span>{folder}</span>
        {last}
      </bdi>
    </span>
  );
}
