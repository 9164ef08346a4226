// The file as it is stored, with what the models cut away marked.

import type { Info } from "patchfeed";
import { useEffect, useMemo, useState } from "preact/hooks";
import { decodeOriginal } from "../data/inspection.ts";
import type { Model } from "../data/model.ts";
import type { Bytes, Entry } from "../data/source.ts";
import { bytes, percent, size } from "../format.ts";
import { Facts } from "./controls.tsx";
import { FieldList } from "./FieldList.tsx";
import { Frame, Overlay, outline, PictureCanvas, polygon } from "./frame.tsx";
import { useAsync } from "./hooks.ts";
import { type Marked, MarksLayer, TargetList } from "./Marks.tsx";

export interface Seen {
  model: Model;
  info: Info;
}

/** `seen` is shaded around, and `other` is outlined. */
export function Original(props: { entry: Entry; data: Bytes; seen: Seen; other?: Seen; marked?: Marked }) {
  const { entry, data, seen, other, marked } = props;
  const { info } = seen;
  const blob = useMemo(() => new Blob([data]), [data]);
  const address = useMemo(() => URL.createObjectURL(blob), [blob]);
  useEffect(() => () => URL.revokeObjectURL(address), [address]);
  // The file that the browser could not show, such as a TIFF.
  const [refused, setRefused] = useState<Blob>();
  const isDecoded = refused === blob;
  const decoded = useAsync(
    () => (isDecoded ? decodeOriginal(blob, info.alpha !== null) : undefined),
    [blob, isDecoded],
  );
  const picture = decoded instanceof Error ? undefined : decoded;

  const { stored, cut: cropped } = seen.model.gauge.geometry(info);
  const [space, whole] = isDecoded ? (["upright", info.source] as const) : (["stored", stored] as const);
  const kept = ({ model: { gauge, recipe }, info }: Seen) =>
    polygon(gauge.geometry(info).kept.map((corner) => recipe.mapPoint(info, corner, "upright", space)));
  const shrunk = picture && picture.width < whole.width ? `, shown at ${size(picture)}` : "";
  return (
    <figure aria-label="Original">
      <figcaption class="row">
        Original <span class="muted">{isDecoded ? `decoded by patchfeed${shrunk}` : "as stored"}</span>
      </figcaption>
      <Frame size={whole}>
        {picture && <PictureCanvas picture={picture} />}
        {!isDecoded && <img src={address} alt="" draggable={false} onError={() => setRefused(blob)} />}
        <Overlay size={whole}>
          {cropped > 0 && <path class="cropped" d={outline({ x: 0, y: 0, ...whole }) + kept(seen)} />}
          {(cropped > 0 || other) && <path class="outline" d={kept(seen)} />}
          {other && <path class="outline second" d={kept(other)} />}
        </Overlay>
        {marked && (
          <MarksLayer
            {...marked}
            on="source"
            size={info.source}
            frame={whole}
            transform={seen.model.recipe.transform(info, "upright", space)}
          />
        )}
      </Frame>
      <p class="muted">
        {decoded instanceof Error && `It cannot be shown: ${decoded.message}. `}
        {cropped > 0 ? `The shaded ${percent(cropped)} is cropped away.` : "Nothing is cropped away."}
        {other && " The second model keeps the dashed part."}
      </p>
      <div class="about">
        {marked && <TargetList {...marked} />}
        <Facts
          facts={{ Source: `${size(info.source)}, ${info.format.toUpperCase()}, ${bytes(blob.size)}` }}
        />
        <FieldList entry={entry} />
      </div>
    </figure>
  );
}
