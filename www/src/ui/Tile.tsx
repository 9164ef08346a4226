// The inside of one tile: the model's picture or the cause of its failure, and a caption.

import type { Size } from "patchfeed";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { fieldText } from "../data/fields.ts";
import type { Loaded } from "../data/measures.ts";
import type { Model } from "../data/model.ts";
import type { Entry } from "../data/source.ts";
import type { Survey } from "../data/survey.ts";
import { withThumbnail } from "../data/thumbnails.ts";
import { plural, size } from "../format.ts";
import { retry } from "../state/results.ts";
import { fieldNames } from "../state/sources.ts";
import { Cause, Frame, Key, Overlay, PatchLines } from "./frame.tsx";

/** More would not fit on a line. */
const MAX_FIELD_LENGTH = 120;

function Badges({ item, finding }: { item: Loaded; finding?: string }) {
  return (
    <div class="badges">
      {item.flat && <span class="warning">flat</span>}
      {finding && <span class="warning">{finding}</span>}
      {item.lost > 0 && <span class="warning">{`${item.lost} of ${item.targets} targets lost`}</span>}
      {item.views > 1 && <span>{item.views} views</span>}
      {item.orientation !== 1 && <span>EXIF {item.orientation}</span>}
      {item.mirrored && <span>mirrored</span>}
      {item.profile && <span>ICC</span>}
      {item.alpha && <span>alpha</span>}
    </div>
  );
}

function shapeOf({ pictures, tiles, rows, columns, inputWidth, inputHeight }: Loaded, model: Model): string {
  if (pictures !== undefined) return plural(pictures, model.gauge.hasClips ? "frame" : "picture");
  if (tiles) return plural(tiles, "tile");
  return model.knowsPatches
    ? `${rows} × ${columns}`
    : `${size({ width: inputWidth, height: inputHeight })} px`;
}

export const tokensOf = (tokens: number, model: Model) =>
  model.knowsPatches ? plural(tokens, "token") : "tokens unknown";

/** `status` stands in for the grid and the token count where there is no `item`. */
export function Caption(props: {
  entry: Entry;
  model: Model;
  item?: Loaded;
  finding?: string;
  status: string;
}) {
  const { entry, model, item, finding, status } = props;
  const fields = fieldNames.value
    .map((name) => [name, fieldText(entry, name).slice(0, MAX_FIELD_LENGTH)])
    .filter(([, text]) => text);
  return (
    <div class="caption">
      <Key name={entry.key} />
      {fieldNames.value.length > 0 && (
        <span class="fields" title={fields.map((field) => field.join(": ")).join("\n")}>
          {fields.map(([name, text]) => (
            <span key={name}>
              <i>{name}</i> <bdi>{text}</bdi>{" "}
            </span>
          ))}
        </span>
      )}
      <span class="muted">
        {item ? (
          <>
            <span>{shapeOf(item, model)}</span> <span>{tokensOf(item.tokens, model)}</span>
          </>
        ) : (
          status
        )}
      </span>
      {item && <Badges item={item} finding={finding} />}
    </div>
  );
}

export function Tile({ entry, survey, lines }: { entry: Entry; survey: Survey; lines: boolean }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  // After a change of settings the old picture stays, dimmed, until the new one is there.
  const [drawn, setDrawn] = useState<{ survey: Survey; size: Size }>();
  const result = survey.progress.value && survey.results.get(entry);
  const failed = result?.ok === false;

  useLayoutEffect(() => {
    if (failed) return;
    const unwanted = new AbortController();
    void withThumbnail(survey, entry, unwanted.signal, (bitmap) => {
      if (!canvas.current) return;
      const size = { width: bitmap.width, height: bitmap.height };
      Object.assign(canvas.current, size).getContext("2d")?.drawImage(bitmap, 0, 0);
      setDrawn({ survey, size });
    });
    return () => unwanted.abort();
  }, [survey, entry, failed]);

  // A canvas that is merely dropped keeps its pixels until the next garbage collection.
  useLayoutEffect(() => {
    const element = canvas.current;
    return () => void (element && Object.assign(element, { width: 0, height: 0 }));
  }, [failed]);

  const item = result?.ok ? result : undefined;
  const splits = survey.splitsOf(entry).size;
  const fresh = drawn?.survey === survey;
  const input = item?.pictures === undefined &&
    item &&
    survey.model.knowsPatches && { width: item.inputWidth, height: item.inputHeight };
  return (
    <>
      {failed ? (
        <Cause error={result.error} place={entry.key} onRetry={() => retry([entry])} />
      ) : (
        <Frame size={drawn?.size} stale={!fresh}>
          <canvas ref={canvas} />
          {lines && fresh && input && (
            <Overlay size={input}>
              <PatchLines size={input} side={survey.model.recipe.patchSize} />
            </Overlay>
          )}
        </Frame>
      )}
      <Caption
        entry={entry}
        item={item}
        model={survey.model}
        finding={splits > 1 ? `in ${splits} splits` : survey.duplicateOf(entry) && "duplicate"}
        status={failed ? "Failed" : "Loading…"}
      />
    </>
  );
}
