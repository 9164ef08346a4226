// The ways in: file pickers, the URL dialog, and dropping or pasting anywhere on the page.

import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { fromFiles, fromTransfer, fromUrls } from "../data/inputs.ts";
import { add } from "../state.ts";
import { Dialog, Icon } from "./controls.tsx";

export function FilePicker(props: {
  /** Names the hidden input. */
  name: "folder" | "files" | "config";
  onPick(files: File[]): void;
  children: ComponentChildren;
}) {
  const input = useRef<HTMLInputElement>(null);
  const attributes = {
    folder: { webkitdirectory: true },
    files: { multiple: true },
    config: { accept: ".json" },
  };
  return (
    <>
      <button type="button" class="button" onClick={() => input.current?.click()}>
        {props.children}
      </button>
      <input
        ref={input}
        type="file"
        name={props.name}
        hidden
        {...attributes[props.name]}
        onChange={({ currentTarget }) => {
          const files = [...(currentTarget.files ?? [])];
          // Otherwise picking the same files again is not a change.
          currentTarget.value = "";
          if (files.length) props.onPick(files);
        }}
      />
    </>
  );
}

function UrlDialog({ onClose }: { onClose(): void }) {
  const text = useRef<HTMLTextAreaElement>(null);
  const submit = (event: Event) => {
    event.preventDefault();
    void add(fromUrls(text.current?.value ?? ""));
    onClose();
  };
  return (
    <Dialog label="Add URLs" onClose={onClose}>
      <form class="urls" onSubmit={submit}>
        <h2>Add URLs</h2>
        <textarea ref={text} class="input" rows={8} wrap="off" required aria-label="One URL a line" />
        <p class="muted">
          One a line. Your browser fetches them, so their server must allow other origins (CORS).
        </p>
        <div class="row">
          <button type="button" class="button push" onClick={onClose}>
            Close
          </button>
          <button type="submit" class="button primary">
            Add
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export function Sources() {
  const [asking, setAsking] = useState(false);
  const pick = (files: File[]) => add(fromFiles(files));
  return (
    <div class="row sources">
      <FilePicker name="files" onPick={pick}>
        <Icon name="files" /> Files
      </FilePicker>
      <FilePicker name="folder" onPick={pick}>
        <Icon name="folder" /> Folder
      </FilePicker>
      <button type="button" class="button" onClick={() => setAsking(true)}>
        <Icon name="link" /> URLs
      </button>
      {asking && <UrlDialog onClose={() => setAsking(false)} />}
    </div>
  );
}

export function DropCover() {
  const [cover, setCover] = useState<string>();
  useEffect(() => {
    const removed = new AbortController();
    const on = <K extends keyof WindowEventMap>(type: K, listener: (event: WindowEventMap[K]) => void) =>
      addEventListener(type, listener, { signal: removed.signal });
    const isForField = ({ target }: Event, transfer: DataTransfer) =>
      !transfer.types.includes("Files") && target instanceof Element && target.matches("input, textarea");
    const receive = async (event: Event, transfer: DataTransfer | null) => {
      if (!transfer || isForField(event, transfer)) return;
      event.preventDefault();
      setCover("Listing files…");
      const found = await fromTransfer(transfer);
      setCover(undefined);
      await add(found);
    };
    on("dragover", (event) => {
      if (!event.dataTransfer || isForField(event, event.dataTransfer)) return setCover(undefined);
      event.preventDefault();
      setCover("Drop pictures, a folder or a preprocessor_config.json");
    });
    on("dragleave", (event) => event.relatedTarget || setCover(undefined));
    on("drop", (event) => receive(event, event.dataTransfer));
    on("paste", (event) => receive(event, event.clipboardData));
    return () => removed.abort();
  }, []);
  return cover ? <div class="drop-cover">{cover}</div> : null;
}
