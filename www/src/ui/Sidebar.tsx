// The dataset's progress and totals, and the recipe's controls.

import { type Recipe, type Resampler, recipeNames } from "patchfeed";
import { fromFiles } from "../data/inputs.ts";
import { totals } from "../data/measures.ts";
import type { Survey } from "../data/survey.ts";
import { count, percent, plural } from "../format.ts";
import {
  active,
  add,
  clear,
  config,
  configure,
  entries,
  filter,
  loaded,
  refusal,
  requested,
} from "../state.ts";
import { Facts, NumberInput, PaddingMeter, Select } from "./controls.tsx";
import { FilePicker, Sources } from "./Sources.tsx";

const TITLES: Record<string, string> = {
  jtp3: "JTP-3",
  siglip2: "SigLIP 2 NaFlex",
  "timm-naflex": "timm NaFlex",
  "qwen2-vl": "Qwen2-VL",
  vit: "ViT",
  clip: "CLIP",
  dinov2: "DINOv2",
};
const RESAMPLERS: [Resampler, string][] = [
  ["pillow", "Pillow 13"],
  ["pillow12", "Pillow 12"],
  ["torchvision", "torchvision"],
];
const PATCH_SIZES = [4, 8, 12, 14, 16, 24, 28, 32, 48, 64];
const BUDGETS = [16, 36, 64, 128, 196, 256, 400, 576, 784, 1024, 1600, 2048, 4096];

function Progress({ survey }: { survey: Survey }) {
  const { done, total, perSecond, cancelled } = survey.progress.value;
  const failures = done - loaded.value.length;
  return (
    <div class="progress">
      <div class="row">
        <span data-testid="progress">
          {done < total ? `${count(done)} of ${count(total)}` : plural(total, "file")}
        </span>
        {failures > 0 && (
          <button type="button" class="link bad" onClick={() => filter({ kind: "failed" })}>
            {count(failures)} failed
          </button>
        )}
        {done < total && (
          <button
            type="button"
            class="link push"
            onClick={() => (cancelled ? survey.measure(entries.value) : survey.cancel())}
          >
            {cancelled ? "Resume" : "Cancel"}
          </button>
        )}
      </div>
      <progress aria-label="Files measured" value={done} max={total} />
      <span class="muted">
        {cancelled
          ? "Cancelled"
          : `${Number(perSecond.toPrecision(3))} files/s on ${plural(survey.pool.workers, "worker")}`}
      </span>
    </div>
  );
}

function Totals() {
  const { tokens, meanTokens, padding, meanCropped } = totals(loaded.value);
  return (
    <section>
      <h2>What the model gets</h2>
      <PaddingMeter padding={padding} />
      <Facts
        facts={{
          Tokens: count(tokens),
          "Per picture": count(meanTokens),
          Padding: percent(padding),
          "Cropped away": percent(meanCropped),
        }}
      />
    </section>
  );
}

/** A slider over the usual values, and a field for any other. */
function Slider(props: {
  label: string;
  stops: number[];
  value: number;
  max: number;
  onChange(value: number): void;
}) {
  const { label, stops, value, max, onChange } = props;
  const below = stops.findLastIndex((stop) => stop <= value);
  return (
    <div class="field slider">
      <span>{label}</span>
      <input
        type="range"
        aria-label={label}
        aria-valuetext={String(value)}
        max={stops.length - 1}
        value={Math.max(0, below)}
        onInput={(event) => onChange(stops[event.currentTarget.valueAsNumber] ?? value)}
      />
      <NumberInput label={label} value={value} min={1} max={max} onChange={onChange} />
    </div>
  );
}

function Overrides({ recipe }: { recipe: Recipe }) {
  const settings = requested.value;
  return (
    <>
      <Slider
        label="Patch size"
        stops={PATCH_SIZES}
        value={settings.patchSize ?? recipe.patchSize}
        max={256}
        onChange={(patchSize) => configure({ ...settings, patchSize })}
      />
      {recipe.maxSeqLen === null ? (
        <p class="muted">This recipe has no token budget, and does not pad.</p>
      ) : (
        <Slider
          label="Token budget"
          stops={BUDGETS}
          value={settings.maxSeqLen ?? recipe.maxSeqLen}
          max={16384}
          onChange={(maxSeqLen) => configure({ ...settings, maxSeqLen })}
        />
      )}
      <div class="field">
        <span>Resampler</span>
        <Select
          label="Resampler"
          value={settings.resampler ?? recipe.resampler}
          options={RESAMPLERS}
          onChange={(resampler) => configure({ ...settings, resampler })}
        />
      </div>
    </>
  );
}

function RecipeControls() {
  const { recipe, ...overrides } = requested.value;
  const options = recipeNames.map((name) => [name, TITLES[name] ?? name] as const);
  if (config.value) options.push(["config", config.value.name]);
  return (
    <section>
      <div class="row">
        <h2>Recipe</h2>
        {Object.keys(overrides).length > 0 && (
          <button type="button" class="link push" onClick={() => configure({ recipe })}>
            Reset
          </button>
        )}
      </div>
      <Select
        label="Recipe"
        value={typeof recipe === "string" ? recipe : "config"}
        options={options}
        onChange={(name) => configure({ recipe: (name === "config" && config.value) || name })}
      />
      <FilePicker name="config" onPick={(files) => add(fromFiles(files))}>
        Open a model's config…
      </FilePicker>
      {active.value && <Overrides recipe={active.value.survey.pool.recipe} />}
      {refusal.value && (
        <p class="alert" role="alert">
          Not applied: {refusal.value}
        </p>
      )}
    </section>
  );
}

export function Sidebar({ open }: { open: boolean }) {
  const hasData = entries.value.length > 0;
  return (
    <aside class={open ? "sidebar open" : "sidebar"}>
      {hasData && (
        <section>
          <div class="row">
            <h2>Dataset</h2>
            <button type="button" class="link push" onClick={clear}>
              Clear
            </button>
          </div>
          <Sources />
          {active.value && <Progress survey={active.value.survey} />}
        </section>
      )}
      <RecipeControls />
      {hasData && <Totals />}
    </aside>
  );
}
