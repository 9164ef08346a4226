// The download of the selection. It runs on whatever the page shows meanwhile.

import { effect, signal } from "@preact/signals";
import { downloadTensors } from "../export/downloads.ts";
import { messageOf } from "../format.ts";
import { notify } from "./notices.ts";
import { query, selected, selection, survey } from "./results.ts";
import { samples } from "./sources.ts";

/** It aborts the download that is under way. */
export const saving = signal<AbortController>();

// What was said of a download is about one selection under one model.
effect(() => {
  void [selection.value, query.value, survey.value];
  notify("download", "");
});

export async function save(): Promise<void> {
  if (!survey.value || saving.value) return;
  saving.value = new AbortController();
  const { signal } = saving.value;
  notify("download", "");
  try {
    notify("download", await downloadTensors(survey.value, samples.value, selected.value, signal));
  } catch (error) {
    if (!signal.aborted) notify("download", `Nothing was saved: ${messageOf(error)}`);
  }
  saving.value = undefined;
}
