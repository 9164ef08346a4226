// Small pieces that several views share.

import type { Signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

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

export function LinesToggle({ state }: { state: Signal<boolean> }) {
  return (
    <button
      type="button"
      class="button"
      aria-pressed={state.value}
      onClick={() => {
        state.value = !state.value;
      }}
    >
      <Icon name="grid" /> Patch grid
    </button>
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

/** Reports only whole numbers in range. Other text stays while it is typed, and is explained when the field is left. */
export function NumberInput(props: {
  label: string;
  value: number | undefined;
  min: number;
  max: number;
  disabled?: boolean;
  onChange(value: number): void;
}) {
  const { label, value, onChange, ...limits } = props;
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (input.current) input.current.value = String(value ?? "");
  }, [value]);
  return (
    <input
      ref={input}
      class="input"
      type="number"
      aria-label={label}
      required
      {...limits}
      onInput={({ currentTarget }) => currentTarget.validity.valid && onChange(currentTarget.valueAsNumber)}
      onChange={({ currentTarget }) => currentTarget.reportValidity()}
    />
  );
}

/** A modal dialog that is open for as long as it is rendered. */
export function Dialog(props: {
  label: string;
  onClose(): void;
  onKeyDown?(event: KeyboardEvent): void;
  children: ComponentChildren;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement;
    const element = dialog.current;
    element?.showModal();
    return () => {
      element?.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-label={props.label}
      onCancel={props.onClose}
      onKeyDown={props.onKeyDown}
      onMouseDown={(event) => event.target === dialog.current && props.onClose()}
    >
      {props.children}
    </dialog>
  );
}

export function Facts({ facts }: { facts: Record<string, string> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => [
        <dt key={name}>{name}</dt>,
        <dd key={`${name} value`}>{value}</dd>,
      ])}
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
