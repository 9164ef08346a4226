// One entry in a dialog, with the way to its neighbours.

import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { Entry } from "../data/source.ts";
import type { Survey } from "../data/survey.ts";
import { count } from "../format.ts";
import { membersOf, run } from "../state/batches.ts";
import { openDetail, shown } from "../state/results.ts";
import { settings, update } from "../state/settings.ts";
import { Comparison } from "./Comparison.tsx";
import { Checkbox, Dialog, IconButton, LinesToggle } from "./controls.tsx";
import { Key } from "./frame.tsx";
import { ModelForm, ModelSelect } from "./ModelControls.tsx";

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

function Finding({ entry, survey }: { entry: Entry; survey: Survey }) {
  const result = survey.progress.value && survey.results.get(entry);
  const first = survey.duplicateOf(entry);
  if (result?.ok && result.flat) return <span class="finding">Flat: the model sees one colour.</span>;
  const splits = [...survey.splitsOf(entry)].sort();
  const leak = splits.length > 1 && `In the splits ${splits.join(" and ")}. `;
  if (!first) return leak && <span class="finding">{leak}</span>;
  return (
    <span class="finding">
      {leak}A duplicate of{" "}
      <button type="button" class="link" onClick={() => openDetail(first)}>
        <Key name={first.key} />
      </button>
    </span>
  );
}

export function Detail({ entry, survey }: { entry: Entry; survey: Survey }) {
  const [lines, setLines] = useState(true);
  const [hasMarks, setHasMarks] = useState(true);
  // Over a batch, it steps through that, and shows the draws of its epoch.
  const batch = settings.value.view === "Batches" && !(run.value instanceof Error) ? run.value : undefined;
  const among = batch ? membersOf(batch) : shown.value;
  const at = among.indexOf(entry);
  const step = (by: number) => openDetail(among.at((at + by) % among.length) ?? entry, "amend");
  const close = () => openDetail(undefined);
  const compareWith = (compare: string) => update({ compare });

  useEffect(() => {
    entry.source.lookAt(entry);
    if (!survey.results.has(entry)) void survey.measure(entry);
  }, [entry, survey]);

  // On the window, since whatever has the focus may go with the picture.
  useLayoutEffect(() => {
    const onKeyDown = ({ key, target, altKey, defaultPrevented }: KeyboardEvent) => {
      const isTaken =
        altKey || defaultPrevented || (target instanceof Element && target.matches("input, select"));
      if (STEPS[key] && !isTaken) step(STEPS[key]);
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });

  return (
    <Dialog label={entry.key} onClose={close}>
      <div class="detail">
        <header class="row">
          <h2>
            <Key name={entry.key} />
          </h2>
          <span class="muted">{at >= 0 && `${count(at + 1)} of ${count(among.length)}`}</span>
          <IconButton icon="back" label="Previous picture" onClick={() => step(-1)} />
          <IconButton icon="forward" label="Next picture" onClick={() => step(1)} />
          <IconButton icon="close" label="Close" onClick={close} />
        </header>
        <div class="row tools">
          <LinesToggle on={lines} onChange={setLines} />
          {survey.progress.value && entry.shows && (
            <Checkbox label="Targets" on={hasMarks} onChange={setHasMarks} />
          )}
          <Finding entry={entry} survey={survey} />
          <div class="row push">
            <ModelSelect
              label="Second model"
              value={settings.value.compare}
              none="Compare with…"
              onChange={compareWith}
            />
            <ModelForm label="A second model's name on the hub" onChoose={compareWith} />
          </div>
        </div>
        <Comparison
          key={entry}
          entry={entry}
          survey={survey}
          epoch={batch?.step?.epoch ?? 0}
          lines={lines}
          hasMarks={hasMarks}
        />
      </div>
    </Dialog>
  );
}
