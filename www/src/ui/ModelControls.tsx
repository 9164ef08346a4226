// Choosing a model, overriding its recipe, and choosing its augmentation.

import { type Resampler, recipeNames } from "patchfeed";
import { useState } from "preact/hooks";
import { addressOf } from "../data/inputs.ts";
import { type Model, titleOf } from "../data/model.ts";
import { chooseModel, failure, isChanging, model, refusal, used } from "../state/models.ts";
import { FRAMES, NO_OVERRIDES, RANGES, type Settings, settings, update } from "../state/settings.ts";
import { Checkbox, Icon, NumberInput, Select, TextForm } from "./controls.tsx";
import { FilePicker } from "./Sources.tsx";

const RESAMPLERS: [Resampler, string][] = [
  ["pillow", "Pillow 13"],
  ["pillow12", "Pillow 12"],
  ["torchvision", "torchvision"],
];
const STOPS = {
  patch: [4, 8, 12, 14, 16, 24, 28, 32, 48, 64],
  budget: [16, 36, 64, 128, 196, 256, 400, 576, 784, 1024, 1600, 2048, 4096, 8192, 16384],
};

/** The named recipes, and the models that have been used. `none` is the text of choosing no model. */
export function ModelSelect(props: {
  label: string;
  value: string;
  none?: string;
  onChange(name: string): void;
}) {
  const { none, ...rest } = props;
  const names = new Set([...(none ? [""] : []), ...recipeNames, ...used.value, props.value]);
  return <Select {...rest} options={[...names].map((name) => [name, titleOf(name) || (none ?? "")])} />;
}

export const modelNamed = (text: string) => (recipeNames.includes(text) ? text : addressOf(text, "hf://"));

export function ModelForm({ label, onChoose }: { label: string; onChoose(name: string): void }) {
  const submit = (text: string) => {
    const name = modelNamed(text);
    if (!name) return "Give a name such as google/vit-base-patch16-224, or the URL of a config.";
    onChoose(name);
  };
  return <TextForm label={label} placeholder="Hub model: owner/name" action="Use" onSubmit={submit} />;
}

/** A slider over the usual values, and a field for any other. */
function Slider({ label, name, own }: { label: string; name: keyof typeof STOPS; own: number }) {
  const [stops, chosen] = [STOPS[name], settings.value[name]];
  const value = chosen || own;
  return (
    <div class="field slider">
      <span>{label}</span>
      <input
        type="range"
        aria-label={label}
        aria-valuetext={String(value)}
        max={stops.length - 1}
        value={Math.max(
          0,
          stops.findLastIndex((stop) => stop <= value),
        )}
        onInput={(event) =>
          update({ [name]: stops[event.currentTarget.valueAsNumber] }, chosen ? "amend" : undefined)
        }
      />
      <NumberInput
        label={label}
        value={value}
        {...RANGES[name]}
        onChange={(value) => update({ [name]: value })}
      />
    </div>
  );
}

function Overrides({ model }: { model: Model }) {
  const { recipe, gauge, knowsPatches } = model;
  const { budget } = gauge;
  return (
    <>
      <Slider label="Patch size" name="patch" own={recipe.patchSize} />
      {!knowsPatches && (
        <p class="muted guess">
          These configs name no patch size, so the tokens are unknown. Drop the model's config.json, set the
          size, or{" "}
          <button type="button" class="link" onClick={() => update({ patch: recipe.patchSize })}>
            take {recipe.patchSize}
          </button>
          .
        </p>
      )}
      {budget ? (
        <Slider label="Token budget" name="budget" own={budget} />
      ) : (
        <p class="muted">
          This model sets its size in {gauge.hasTiles ? "tiles" : "pixels"}, so it has no token budget.
        </p>
      )}
      <div class="field">
        <span>Resampler</span>
        <Select
          label="Resampler"
          value={settings.value.resampler || recipe.resampler}
          options={RESAMPLERS}
          onChange={(resampler) => update({ resampler })}
        />
      </div>
      {!recipeNames.includes(model.choice.model) && (settings.value.clip || !gauge.hasClips) && (
        <Checkbox
          label="Each sample is a clip"
          on={settings.value.clip}
          onChange={(clip) => update({ clip, frames: "" })}
        />
      )}
      {gauge.hasClips && (
        <Select
          label="Frames"
          value={settings.value.frames}
          options={[
            ["", "Frames: as the config says"],
            ...FRAMES.map((it) => [it, `Frames: ${it}`] as const),
          ]}
          onChange={(frames) => update({ frames })}
        />
      )}
    </>
  );
}

function Origin() {
  const { model: name, hub } = settings.value;
  const url = /^hf:/i.test(name) ? hub || "https://huggingface.co" : /^https?:/i.test(name) && name;
  if (!url || !URL.canParse(url)) return null;
  return (
    <p class="muted">
      {isChanging.value ? "Fetching its configs" : "Only its configs are fetched,"} from {new URL(url).host}.
    </p>
  );
}

export function ModelControls() {
  const overridden = Object.keys(NO_OVERRIDES).some((name) => settings.value[name as keyof Settings]);
  return (
    <section aria-label="Model" aria-busy={isChanging.value}>
      <div class="row">
        <h2>Model</h2>
        {overridden && (
          <button type="button" class="link push" onClick={() => update(NO_OVERRIDES)}>
            Reset
          </button>
        )}
      </div>
      <div class="line-form">
        <ModelSelect label="Model" value={settings.value.model} onChange={chooseModel} />
        <FilePicker name="config" label="Open a model's configs">
          <Icon name="folder" />
        </FilePicker>
      </div>
      <ModelForm label="A model's name on the hub" onChoose={chooseModel} />
      <Origin />
      {model.value && !failure.value && <Overrides model={model.value} />}
      {refusal.value && (
        <p class="alert" role="alert">
          Not applied: {refusal.value}
        </p>
      )}
    </section>
  );
}

const OWN = "own";

export function AugmentControls() {
  const [isTyping, setTyping] = useState(false);
  if (!model.value || failure.value) return null;
  const [{ gauge, choice }, { augment }] = [model.value, settings.value];
  const isOwn = isTyping || (augment !== "" && !gauge.augmentNames.includes(augment));
  const choose = (name: string) => {
    setTyping(name === OWN);
    if (name !== OWN) update({ augment: name });
  };
  // What the recipe does by itself cannot be turned off here.
  const check = (label: string, name: "crop" | "flip" | "mixup" | "cutmix", inForce = false) => {
    const own = inForce && !choice[name];
    return (
      <Checkbox
        label={label}
        on={own || settings.value[name]}
        disabled={own}
        onChange={(on) => update({ [name]: on })}
      />
    );
  };
  return (
    <section aria-label="Training">
      <h2>Training</h2>
      <Select
        label="Augmentation"
        value={isOwn ? OWN : augment}
        options={[
          ["", "No named augmentation"],
          ...gauge.augmentNames.map((name) => [name, `Augment: ${name}`] as const),
          [OWN, "Steps of your own…"],
        ]}
        onChange={choose}
      />
      {isOwn && (
        <textarea
          class="input"
          aria-label="Steps, or timm's string"
          placeholder={'rand-m9-mstd0.5-inc1, or\n[{"op": "random_crop"}]'}
          rows={3}
          spellcheck={false}
          defaultValue={augment}
          onChange={(event) => update({ augment: event.currentTarget.value.trim() })}
        />
      )}
      <div class="checks">
        {!augment && check("Random crop", "crop", gauge.crops)}
        {!augment && check("Random flip", "flip", gauge.flips)}
        {check("MixUp", "mixup")}
        {check("CutMix", "cutmix")}
      </div>
    </section>
  );
}
