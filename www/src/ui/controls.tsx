// Small pieces that several views share.

import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { count } from "../format.ts";

const ICONS = {
  back: "M10 3 5 8l5 5",
  close: "m4 4 8 8m0-8-8 8",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  down: "M8 3v10M4 9l4 4 4-4",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  files: "M2 3h12v10H2zM2 11l3.5-3.5L11 13M9 10.5 11 8.5l3 3",
  folder: "M2 3h4l1.5 2H14v8H2z",
  forward: "m6 3 5 5-5 5",
  grid: "M2 2h12v12H2zM6 2v12M10 2v12M2 6h12M2 10h12",
  link: "m6 10 4-4M7 4l1-1a3.5 3.5 0 0 1 5 5l-1 1M9 12l-1 1a3.5 3.5 0 0 1-5-5l1-1",
  settings: "M2 5h12M2 11h12M6 3v4M10 9v4",
  theme: "M8 2a6 6 0 1 0 6 7 4.6 4.6 0 0 1-6-7z",
  tick: "m3.5 8.5 3 3 6-7",
  up: "M8 13V3M4 7l4-4 4 4",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function IconButton(props: {
  icon: keyof typeof ICONS;
  label: string;
  disabled?: boolean;
  onClick(): void;
}) {
  const { icon, label, ...rest } = props;
  return (
    <button type="button" class="button square" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

export function LinesToggle({ on, onChange }: { on: boolean; onChange(on: boolean): void }) {
  return (
    <button
      type="button"
      class="button"
      aria-label="Patch grid"
      aria-pressed={on}
      // A click leaves the focus, and so the arrow keys, with the pictures.
      onMouseDown={(event) => event.preventDefault()}
      onClick={() => onChange(!on)}
    >
      <Icon name="grid" /> <span class="wide">Patch grid</span>
    </button>
  );
}

export function Checkbox(props: {
  label: string;
  on: boolean;
  disabled?: boolean;
  onChange(on: boolean): void;
}) {
  return (
    <label class="row check">
      <input
        type="checkbox"
        checked={props.on}
        disabled={props.disabled}
        onChange={() => props.onChange(!props.on)}
      />
      {props.label}
    </label>
  );
}

/** A drop-down over `options`, which maps each value to its text. */
export function Select<T extends string>(props: {
  label: string;
  value: T;
  options: readonly (readonly [T, string])[];
  onChange(value: T): void;
}) {
  return (
    <select
      class="input"
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value as T)}
    >
      {props.options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Shows the value in force. What is typed counts once it is entered or left, and if it is refused, it says why. */
export function NumberInput(props: {
  label: string;
  value: number;
  min: number;
  max: number;
  disabled?: boolean;
  onChange(value: number): void;
}) {
  const { label, value, onChange, ...limits } = props;
  const [input, id] = [useRef<HTMLInputElement>(null), useId()];
  const [refusal, setRefusal] = useState("");
  useLayoutEffect(() => {
    if (input.current) input.current.value = String(value);
    setRefusal("");
  }, [value]);
  const commit = (field: HTMLInputElement) => {
    if (field.value === String(value)) return;
    const range = `from ${count(limits.min)} to ${count(limits.max)}`;
    setRefusal(field.validity.valid ? "" : `${label} takes a whole number ${range}, so it stays ${value}.`);
    if (field.validity.valid) onChange(field.valueAsNumber);
    else field.value = String(value);
  };
  return (
    <>
      <input
        ref={input}
        class="input"
        type="number"
        aria-label={label}
        aria-describedby={refusal ? id : undefined}
        required
        {...limits}
        onChange={({ currentTarget }) => commit(currentTarget)}
        onBlur={({ currentTarget }) => commit(currentTarget)}
      />
      {refusal && (
        <p id={id} class="refusal" role="alert">
          {refusal}
        </p>
      )}
    </>
  );
}

/** A line of text that counts once it is entered. */
export function TextForm(props: {
  label: string;
  placeholder: string;
  action: string;
  onSubmit(text: string): string | undefined;
}) {
  const [refusal, setRefusal] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  const submit = (event: Event) => {
    event.preventDefault();
    const field = input.current as HTMLInputElement;
    const refused = props.onSubmit(field.value.trim());
    setRefusal(refused);
    if (!refused) field.value = "";
  };
  return (
    <form class="line-form" onSubmit={submit}>
      <input
        ref={input}
        class="input"
        aria-label={props.label}
        placeholder={props.placeholder}
        required
        spellcheck={false}
        autocapitalize="off"
        onInput={() => setRefusal(undefined)}
      />
      <button type="submit" class="button">
        {props.action}
      </button>
      {refusal && (
        <p class="refusal" role="alert">
          {refusal}
        </p>
      )}
    </form>
  );
}

/** A modal dialog that is open for as long as it is rendered. The focus then goes back, or else to the view. */
export function Dialog(props: { label: string; onClose(): void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const [opener, element] = [document.activeElement, dialog.current];
    element?.showModal();
    return () => {
      element?.close();
      const remains = opener instanceof HTMLElement && opener !== document.body && opener.isConnected;
      (remains ? opener : document.querySelector<HTMLElement>("main :is(.grid, .tile)"))?.focus();
    };
  }, []);
  const closeOnBackdrop = (event: MouseEvent) => {
    if (event.target !== dialog.current) return;
    // The press would go on to take the focus.
    event.preventDefault();
    props.onClose();
  };
  return (
    <dialog ref={dialog} aria-label={props.label} onCancel={props.onClose} onMouseDown={closeOnBackdrop}>
      {props.children}
    </dialog>
  );
}

/** One that is false is left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value !== false && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function PaddingMeter({ padding }: { padding: number }) {
  return (
    <div class="meter">
      <div style={{ width: `${100 * (1 - padding)}%` }} />
    </div>
  );
}
