// The dataset's sources and totals, and the model's controls.

import { count, percent } from "../format.ts";
import { findings } from "../state/results.ts";
import { filter } from "../state/settings.ts";
import { clear, sources } from "../state/sources.ts";
import { Facts, PaddingMeter } from "./controls.tsx";
import { AugmentControls, ModelControls } from "./ModelControls.tsx";
import { Progress } from "./Progress.tsx";
import { SourceItem } from "./SourceItem.tsx";
import { Sources } from "./Sources.tsx";

function Totals() {
  const { totals, model } = findings.value?.survey ?? {};
  if (!totals?.loaded || !model) return null;
  const found = (pictures: number, show: "flat" | "duplicate") =>
    pictures > 0 && (
      <button
        type="button"
        class="link"
        aria-label={`Show ${count(pictures)} ${show}`}
        onClick={() => filter({ show })}
      >
        {count(pictures)}
      </button>
    );
  return (
    <section aria-label="What the model gets">
      <h2>What the model gets</h2>
      <PaddingMeter padding={totals.padding} />
      <Facts
        facts={{
          "Tokens per picture": model.knowsPatches ? count(totals.meanTokens) : "Unknown",
          Padding: `${percent(totals.padding)}${model.gauge.padsToBatch ? ", and more in a batch" : ""}`,
          "Cropped away": percent(totals.meanCropped),
          Flat: found(totals.flat, "flat"),
          Duplicates: found(totals.duplicates, "duplicate"),
        }}
      />
    </section>
  );
}

export function Sidebar({ open }: { open: boolean }) {
  const hasData = sources.value.length > 0;
  return (
    <aside class={open ? "sidebar open" : "sidebar"}>
      {hasData && (
        <section aria-label="Dataset">
          <div class="row">
            <h2>Dataset</h2>
            <button type="button" class="link push" onClick={clear}>
              Clear
            </button>
          </div>
          <Sources />
          <ul class="source-list">
            {sources.value.map((source) => (
              <SourceItem key={source.origin.id} source={source} />
            ))}
          </ul>
          <Progress />
        </section>
      )}
      <ModelControls />
      <AugmentControls />
      {hasData && <Totals />}
    </aside>
  );
}
