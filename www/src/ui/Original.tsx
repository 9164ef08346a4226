// The file as it is stored, with what the recipe cuts away shaded.

import { createPool, type Info, type Picture, type Size } from "patchfeed";
import { useEffect, useState } from "preact/hooks";
import { asStored } from "../data/geometry.ts";
import { type Entry, toInputs } from "../data/inputs.ts";
import { measures } from "../data/measures.ts";
import type { Loaded } from "../data/survey.ts";
import { percent } from "../format.ts";
import { Frame, PictureCanvas } from "./frame.tsx";

/** For formats that the browser cannot show, such as TIFF: the whole picture at up to four megapixels. */
async function decodeWhole(entry: Entry) {
  const pool = await createPool({ recipe: "jtp3", patchSize: 16, maxSeqLen: 16384, workers: 1 });
  try {
    const [outcome] = await pool.load(await toInputs([entry]), { picture: true, tensors: false });
    return outcome?.ok ? outcome : undefined;
  } finally {
    await pool.close();
  }
}

function useAddress(entry: Entry): string | undefined {
  const [source, setSource] = useState<File | URL>();
  const [address, setAddress] = useState<string>();
  useEffect(() => void entry.open().then(setSource, () => {}), [entry]);
  useEffect(() => {
    if (!(source instanceof File)) return setAddress(source?.href);
    const blob = URL.createObjectURL(source);
    setAddress(blob);
    return () => URL.revokeObjectURL(blob);
  }, [source]);
  return address;
}

export function Original({ entry, item }: { entry: Entry; item: Loaded }) {
  const address = useAddress(entry);
  const [standIn, setStandIn] = useState<{ info: Info; picture?: Picture }>();
  const { source, orientation } = item.info;
  const stored: Size = orientation < 5 ? source : { width: source.height, height: source.width };
  const { x, y, width, height } = asStored(item.kept, standIn ? 1 : orientation);
  const kept = `M${x} ${y}h${width}v${height}h${-width}z`;
  const cropped = measures.cropped(item);
  return (
    <figure>
      <figcaption class="row">
        Original{" "}
        <span class="muted">{standIn ? "decoded by patchfeed, as this browser cannot" : "as stored"}</span>
      </figcaption>
      <Frame size={standIn?.info.source ?? stored}>
        {standIn?.picture ? (
          <PictureCanvas picture={standIn.picture} />
        ) : (
          address && (
            // `image-orientation` has no effect on another origin's picture without CORS.
            <img
              src={address}
              alt=""
              crossOrigin="anonymous"
              draggable={false}
              onError={() => decodeWhole(entry).then(setStandIn)}
            />
          )
        )}
        {cropped > 0 && (
          <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
            <path class="cropped" d={`M0 0h1v1h-1z${kept}`} />
            <path class="outline" d={kept} />
          </svg>
        )}
      </Frame>
      <p class="muted">
        {cropped > 0 ? `The shaded ${percent(cropped)} is cropped away.` : "Nothing is cropped away."}
      </p>
    </figure>
  );
}
