// The empty page: what this is, and how to start.

import { fromText } from "../data/inputs.ts";
import { SAMPLES } from "../data/samples.ts";
import { AUTOMATIC } from "../data/source.ts";
import { add } from "../state/adding.ts";
import { chooseModel } from "../state/models.ts";
import { notify } from "../state/notices.ts";
import { update } from "../state/settings.ts";
import { modelNamed } from "./ModelControls.tsx";
import { Sources } from "./Sources.tsx";

const PATCH = 24;
const [COLUMNS, ROWS] = [5, 4];
const TOKENS_A_LINE = 6;
const LENGTH = 24;

/** A picture, the same cut into patches, and those as a padded sequence. */
function Diagram() {
  const patch = (index: number, x: number, y: number) => (
    <svg
      key={index}
      x={x}
      y={y}
      width={PATCH}
      height={PATCH}
      viewBox={`${(index % COLUMNS) * PATCH} ${Math.floor(index / COLUMNS) * PATCH} ${PATCH} ${PATCH}`}
      aria-hidden="true"
    >
      <use href="#scene" />
    </svg>
  );
  const place = (index: number, across: number, gap: number) =>
    [(index % across) * (PATCH + gap), Math.floor(index / across) * (PATCH + gap)] as const;
  const indices = Array.from({ length: LENGTH }, (_, index) => index);
  return (
    <svg
      class="diagram"
      viewBox="0 0 560 140"
      role="img"
      aria-label="A file becomes patches, then a padded sequence"
    >
      <defs>
        <g id="scene">
          <path d="M0 0h120v96H0z" fill="#bfe9e2" />
          <circle cx="88" cy="26" r="13" fill="#f5a524" />
          <path d="M0 66 36 24l34 42 18-16 32 26v20H0z" fill="#12a594" />
          <path d="M0 82q34-20 64-4t56-2v20H0z" fill="#0b5d54" />
        </g>
      </defs>
      <use href="#scene" transform="translate(8 2) scale(1.08)" />
      <g transform="translate(200 2)">
        {indices.slice(0, COLUMNS * ROWS).map((index) => patch(index, ...place(index, COLUMNS, 2.5)))}
      </g>
      <g transform="translate(392 0)">
        {indices.map((index) => {
          const [x, y] = place(index, TOKENS_A_LINE, 4);
          if (index < COLUMNS * ROWS) return patch(index, x, y);
          return (
            <rect
              key={index}
              x={x + 0.5}
              y={y + 0.5}
              width={PATCH - 1}
              height={PATCH - 1}
              fill="none"
              stroke="#f5a524"
              stroke-dasharray="3 2"
            />
          );
        })}
      </g>
      <path
        d="M156 54h26m-6-6 6 6-6 6M348 54h26m-6-6 6 6-6 6"
        fill="none"
        stroke="var(--muted)"
        stroke-width="1.5"
      />
      <text x="73" y="132">
        your file
      </text>
      <text x="265" y="132">
        resized and cut
      </text>
      <text x="474" y="132">
        tokens and padding
      </text>
    </svg>
  );
}

function Start() {
  const submit = (event: Event) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const model = String(form.get("model")).trim();
    const name = modelNamed(model);
    if (model && !name) return notify("model", `Not a model's name or address: ${model}`);
    if (name) chooseModel(name);
    add(fromText(String(form.get("dataset")), "hf://datasets/"));
  };
  const plain = { class: "input", spellcheck: false, autocapitalize: "off" } as const;
  return (
    <form class="start" onSubmit={submit}>
      <label class="field">
        <span>Dataset</span>
        <input {...plain} name="dataset" placeholder="owner/name on the hub, or a URL" required />
      </label>
      <label class="field">
        <span>Model, if not the one chosen</span>
        <input {...plain} name="model" placeholder="owner/name on the hub" />
      </label>
      <button type="submit" class="button primary">
        Open
      </button>
    </form>
  );
}

export function Welcome() {
  return (
    <div class="welcome">
      <Diagram />
      <h2>See a dataset as the model will see it</h2>
      <p>
        A vision transformer gets your pictures after a turn, a colour conversion, a resize and a crop. This
        page runs patchfeed's own loader on them, and shows what is left, what it costs in tokens, and which
        files fail.
      </p>
      <Start />
      <div class="dropzone">
        <strong>Or drop pictures, Parquet, tar, zip, a table or a model's folder</strong>
        <Sources />
        <span class="muted">Local files never leave this machine: it all runs in this tab.</span>
      </div>
      <button
        type="button"
        class="link"
        onClick={() => update({ source: [{ ...AUTOMATIC, address: SAMPLES }] })}
      >
        Try the sample pictures
      </button>
    </div>
  );
}
