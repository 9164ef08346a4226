// The ways in: file pickers, the dialog for addresses, and dropping or pasting anywhere on the page.

import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { fromFiles, fromText, fromTransfer } from "../data/inputs.ts";
import { add } from "../state/adding.ts";
import { Dialog, Icon } from "./controls.tsx";

export function FilePicker(props: {
  /** Names the hidden input. */
  name: "folder" | "files" | "config";
  /** For a button that has only an icon. */
  label?: string;
  children: ComponentChildren;
}) {
  const input = useRef<HTMLInputElement>(null);
  const attributes = {
    folder: { webkitdirectory: true },
    files: { multiple: true },
    config: { accept: ".json", multiple: true },
  };
  return (
    <>
      <button
        type="button"
        class="button"
        aria-label={props.label}
        title={props.label}
        onClick={() => input.current?.click()}
      >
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
          if (files.length) add(fromFiles(files));
        }}
      />
    </>
  );
}

function UrlDialog({ onClose }: { onClose(): void }) {
  const text = useRef<HTMLTextAreaElement>(null);
  const submit = (event: Event) => {
    event.preventDefault();
    add(fromText(text.current?.value ?? "", "hf://datasets/"));
    onClose();
  };
  return (
    <Dialog label="Add addresses" onClose={onClose}>
      <form class="urls" onSubmit={submit}>
        <h2>Add addresses</h2>
        <textarea
          ref={text}
          class="input"
          rows={8}
          wrap="off"
          required
          aria-label="One address a line"
          placeholder={"owner/dataset\nhttps://example.org/train-{000..099}.tar"}
        />
        <p class="muted">
          One a line: a dataset on the hub, or the URL of a picture, Parquet file, tar, zip or table. Your
          browser fetches what you look at, so the server must allow other origins (CORS).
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
  return (
    <div class="row sources">
      <FilePicker name="files">
        <Icon name="files" /> Files
      </FilePicker>
      <FilePicker name="folder">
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
      add(found);
    };
    on("dragover", (event) => {
      if (!event.dataTransfer || isForField(event, event.dataTransfer)) return setCover(undefined);
      event.preventDefault();
      setCover("Drop pictures, a dataset or a model's folder");
    });
    on("dragleave", (event) => event.relatedTarget || setCover(undefined));
    on("drop", (event) => receive(event, event.dataTransfer));
    on("paste", (event) => receive(event, event.clipboardData));
    return () => removed.abort();
  }, []);
  return cover ? <div class="drop-cover">{cover}</div> : null;
}
