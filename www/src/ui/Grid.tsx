// A scrolling grid in which only the rows in view exist. Focus stays on the grid, as its tiles come and go.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Entry } from "../data/inputs.ts";
import type { Survey } from "../data/survey.ts";
import { detail, query, selection, toggleSelected } from "../state.ts";
import { Icon } from "./controls.tsx";
import { Tile } from "./Tile.tsx";

const GAP = 12;
const CAPTION_HEIGHT = 57;

function layOut(width: number) {
  const narrowest = width < 600 ? 140 : 228;
  const columns = Math.max(1, Math.floor((width + GAP) / (narrowest + GAP)));
  const tileWidth = (width + GAP) / columns - GAP;
  const tileHeight = Math.round(tileWidth * 0.66) + CAPTION_HEIGHT;
  return { columns, tileWidth, tileHeight, rowHeight: tileHeight + GAP };
}

export function Grid({ entries, survey, lines }: { entries: Entry[]; survey: Survey; lines: boolean }) {
  const scroller = useRef<HTMLDivElement>(null);
  const [box, setBox] = useState({ width: 0, height: 0 });
  const [topRow, setTopRow] = useState(0);
  const [cursor, setCursor] = useState(0);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([change]) => change && setBox(change.contentRect));
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    scroller.current?.scrollTo(0, 0);
    setCursor(0);
  }, [query.value]);

  const { columns, tileWidth, tileHeight, rowHeight } = layOut(box.width);
  const rowsInView = Math.ceil(box.height / rowHeight);
  const first = Math.max(0, topRow - 1) * columns;
  const end = box.width ? (topRow + rowsInView + 1) * columns : 0;
  const current = Math.min(cursor, entries.length - 1);

  const followScroll = () => setTopRow(Math.floor((scroller.current?.scrollTop ?? 0) / rowHeight));
  useLayoutEffect(followScroll, [rowHeight]);

  const open = (entry: Entry) => {
    detail.value = { entry, among: entries };
  };

  const moveTo = (index: number) => {
    const next = Math.max(0, Math.min(entries.length - 1, index));
    const top = Math.floor(next / columns) * rowHeight;
    const scrolled = scroller.current?.scrollTop ?? 0;
    scroller.current?.scrollTo(0, Math.min(top, Math.max(scrolled, top + tileHeight - box.height)));
    setCursor(next);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const entry = entries[current];
    const page = columns * Math.max(1, rowsInView - 1);
    const steps: Record<string, number> = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
    };
    const step = steps[event.key];
    if (!entry || event.altKey) return;
    if (step) moveTo(current + step);
    else if (event.key === "Enter") open(entry);
    else if (event.key === " ") toggleSelected(entry);
    else if (event.key === "a" && (event.ctrlKey || event.metaKey)) selection.value = new Set(entries);
    else return;
    event.preventDefault();
  };

  const onClick = (event: MouseEvent) => {
    const target = event.target as Element;
    const index = Number(target.closest(".tile")?.getAttribute("aria-posinset")) - 1;
    const entry = entries[index];
    if (!entry) return;
    if (event.shiftKey) {
      const range = entries.slice(Math.min(index, current), Math.max(index, current) + 1);
      selection.value = new Set([...selection.value, ...range]);
    } else if (event.ctrlKey || event.metaKey || target.closest(".tick")) {
      toggleSelected(entry);
    } else {
      open(entry);
    }
    setCursor(index);
  };

  return (
    <div
      ref={scroller}
      class="grid"
      role="listbox"
      aria-label="Pictures. Enter opens one, Space selects it."
      aria-multiselectable
      aria-activedescendant={current >= first && current < end ? `tile-${current}` : undefined}
      tabIndex={0}
      onScroll={followScroll}
      onKeyDown={onKeyDown}
      onClick={onClick}
    >
      <div style={{ height: `${Math.ceil(entries.length / columns) * rowHeight}px` }}>
        {entries.slice(first, end).map((entry, offset) => {
          const index = first + offset;
          return (
            // biome-ignore lint/a11y/useFocusableInteractive: the grid holds the focus, with aria-activedescendant
            <div
              key={entry}
              id={`tile-${index}`}
              class={index === current ? "tile active" : "tile"}
              role="option"
              aria-selected={selection.value.has(entry)}
              aria-posinset={index + 1}
              aria-setsize={entries.length}
              style={{
                left: `${(index % columns) * (tileWidth + GAP)}px`,
                top: `${Math.floor(index / columns) * rowHeight}px`,
                width: `${tileWidth}px`,
                height: `${tileHeight}px`,
              }}
            >
              <Tile entry={entry} survey={survey} lines={lines} />
              <span class="tick" title="Select">
                {selection.value.has(entry) && <Icon name="tick" />}
              </span>
            </div>
          );
        })}
      </div>
    </div>
  );
}
