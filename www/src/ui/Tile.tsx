// The inside of one tile: the model's picture or the cause of its failure, and a caption.

import type { Info, Size } from "patchfeed";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Entry } from "../data/inputs.ts";
import type { Survey } from "../data/survey.ts";
import { withThumbnail } from "../data/thumbnails.ts";
import { plural } from "../format.ts";
import { Cause, Frame, PatchLines } from "./frame.tsx";

function Badges({ info }: { info: Info }) {
  return (
    <div class="badges">
      {info.orientation !== 1 && <span>EXIF {info.orientation}</span>}
      {info.profile && <span>ICC</span>}
      {info.alpha && <span>alpha</span>}
    </div>
  );
}

/** `status` stands in for the grid and the token count where there is no `info`. */
export function Caption({ name, info, status }: { name: string; info?: Info; status?: string }) {
  return (
    <div class="caption">
      <span class="key" title={name}>
        {name.match(/[^/]+\/*$/)?.[0]}
      </span>
      <span class="muted">
        {info ? (
          <>
            <span>
              {info.grid.rows} × {info.grid.columns}
            </span>{" "}
            <span>{plural(info.tokens, "token")}</span>
          </>
        ) : (
          status
        )}
      </span>
      {info && <Badges info={info} />}
    </div>
  );
}

export function Tile({ entry, survey, lines }: { entry: Entry; survey: Survey; lines: boolean }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  // After a change of settings the old picture stays, dimmed, until the new one is there.
  const [drawn, setDrawn] = useState<{ survey: Survey; size: Size }>();
  const { cancelled } = survey.progress.value;

  useLayoutEffect(() => {
    const unwanted = new AbortController();
    void withThumbnail(survey, entry, unwanted.signal, (bitmap) => {
      if (!canvas.current) return;
      const size = { width: bitmap.width, height: bitmap.height };
      Object.assign(canvas.current, size).getContext("2d")?.drawImage(bitmap, 0, 0);
      setDrawn({ survey, size });
    });
    return () => unwanted.abort();
  }, [survey, entry, cancelled]);

  // A canvas that is merely dropped keeps its pixels until the next garbage collection.
  useLayoutEffect(() => {
    const element = canvas.current;
    return () => void (element && Object.assign(element, { width: 0, height: 0 }));
  }, []);

  const result = survey.results.get(entry);
  const info = result?.ok ? result.info : undefined;
  const fresh = drawn?.survey === survey;
  return (
    <>
      {result?.ok === false ? (
        <Cause error={result.error} />
      ) : (
        <Frame size={drawn?.size} stale={!fresh}>
          <canvas ref={canvas} />
          {lines && fresh && info && <PatchLines grid={info.grid} lines />}
        </Frame>
      )}
      <Caption
        name={entry.key}
        info={info}
        status={result ? "Failed" : cancelled ? "Not loaded" : "Loading…"}
      />
    </>
  );
}
