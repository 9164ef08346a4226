// A scrolling grid in which only the rows in view exist. Focus stays on the grid, as its tiles come and go.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Group } from "../data/query.ts";
import type { Entry } from "../data/source.ts";
import type { Survey } from "../data/survey.ts";
import { count, percent, plural } from "../format.ts";
import { openDetail, opened, query, selection, selectShown, toggleSelected } from "../state/results.ts";
import { entries as all, fieldNames, sources } from "../state/sources.ts";
import { Icon } from "./controls.tsx";
import { Layout } from "./layout.ts";
import { Tile } from "./Tile.tsx";

/** Firefox draws no taller element. A longer grid scrolls by more than a pixel for each of the scroll bar's. */
const MAX_HEIGHT = 8e6;

/** Where the grid was left under each query, so that Back, or the way back from another view, leads there. */
const places = new Map<string, { top: number; cursor: number }>();
sources.subscribe(() => places.clear());

function Heading({ group, top }: { group: Group; top: number }) {
  const { value, entries, failed, totals } = group;
  return (
    <div class="group" role="presentation" style={{ top: `${top}px` }}>
      <strong>{value || `No ${query.value.group}, or not read yet`}</strong>
      <span class="muted">
        {plural(entries.length, "picture")}
        {failed > 0 && ` · ${count(failed)} failed`}
        {totals.loaded > 0 && ` · ${percent(totals.meanCropped)} cropped away`}
      </span>
    </div>
  );
}

export function Grid(props: { entries: Entry[]; groups?: Group[]; survey: Survey; lines: boolean }) {
  const { entries, groups, survey, lines } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const [box, setBox] = useState({ width: 0, height: 0 });
  const [scrolled, setScrolled] = useState(0);
  const [cursor, setCursor] = useState(0);
  const fields = fieldNames.value.length > 0;
  const layout = useMemo(() => {
    const lengths = groups?.map((group) => group.entries.length) ?? [entries.length];
    return new Layout(box, lengths, { headings: Boolean(groups), fields });
  }, [box, groups, entries.length, fields]);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([change]) => change && setBox(change.contentRect));
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);

  const asked = JSON.stringify(query.value);
  const isLaidOut = box.width > 0;
  useLayoutEffect(() => {
    if (!isLaidOut) return;
    const { top = 0, cursor = 0 } = places.get(asked) ?? {};
    scroller.current?.scrollTo(0, top);
    setCursor(cursor);
  }, [asked, isLaidOut]);
  const remember = (cursor: number) => places.set(asked, { top: scroller.current?.scrollTop ?? 0, cursor });

  const { columns, tile, rowHeight } = layout;
  const height = Math.min(layout.height, MAX_HEIGHT);
  const scale = height < layout.height ? (layout.height - box.height) / (height - box.height) : 1;
  const y = scrolled * scale;
  const [above, below] = [y - rowHeight / 2, y + box.height + 1.5 * rowHeight];
  const first = layout.indexAt(above, 0);
  const end = box.width ? layout.indexAt(below, columns - 1) + 1 : 0;
  const current = Math.min(cursor, entries.length - 1);
  const inView = entries.slice(first, end);

  // At its true height, the grid changes only when another row comes near.
  const followScroll = () => {
    const top = scroller.current?.scrollTop ?? 0;
    setScrolled(scale > 1 ? top : top - (top % rowHeight));
  };
  useLayoutEffect(followScroll, [layout]);

  // In any other order, the end of a listing could stay in view while all the rest is fetched.
  useEffect(() => {
    if (entries === all.value) for (const entry of inView) entry.source.lookAt(entry);
  }, [entries, first, end]);

  const moveTo = (index: number) => {
    const next = Math.max(0, Math.min(entries.length - 1, index));
    const [{ top }, now] = [layout.place(next), (scroller.current?.scrollTop ?? 0) * scale];
    scroller.current?.scrollTo(
      0,
      next && Math.min(top, Math.max(now, top + tile.height - box.height)) / scale,
    );
    setCursor(next);
    remember(next);
  };

  // The detail view leaves the cursor on the last picture that it showed.
  useEffect(() => {
    const index = opened.value && box.width ? entries.indexOf(opened.value) : -1;
    if (index >= 0 && index !== current) moveTo(index);
  }, [opened.value, box.width]);

  const onKeyDown = (event: KeyboardEvent) => {
    const entry = entries[current];
    const page = Math.max(1, Math.floor(box.height / rowHeight));
    const targets: Record<string, number> = {
      ArrowLeft: current - 1,
      ArrowRight: current + 1,
      ArrowUp: layout.step(current, -1),
      ArrowDown: layout.step(current, 1),
      PageUp: layout.step(current, -page),
      PageDown: layout.step(current, page),
      Home: 0,
      End: Infinity,
    };
    const target = targets[event.key];
    if (!entry || event.altKey || event.target !== event.currentTarget) return;
    if (target !== undefined) moveTo(target);
    else if (event.key === "Enter") openDetail(entry);
    else if (event.key === " ") toggleSelected(entry);
    else if (event.key === "a" && (event.ctrlKey || event.metaKey)) selectShown(true);
    else return;
    event.preventDefault();
  };

  const onClick = (event: MouseEvent) => {
    const target = event.target as Element;
    const index = Number(target.closest(".tile")?.getAttribute("aria-posinset")) - 1;
    const entry = entries[index];
    if (!entry) return;
    scroller.current?.focus({ preventScroll: true });
    if (event.shiftKey) {
      const range = entries.slice(Math.min(index, current), Math.max(index, current) + 1);
      selection.value = new Set([...selection.value, ...range]);
    } else if (event.ctrlKey || event.metaKey || target.closest(".tick")) {
      toggleSelected(entry);
    } else if (!target.closest(".retry")) {
      openDetail(entry);
    }
    setCursor(index);
    remember(index);
  };

  const firstGroup = layout.sectionAt("top", above);
  return (
    <div
      ref={scroller}
      class="grid"
      role="listbox"
      aria-label="Pictures. Enter opens one, Space selects it."
      aria-multiselectable
      aria-activedescendant={current >= first && current < end ? `tile-${current}` : undefined}
      tabIndex={0}
      onScroll={() => {
        followScroll();
        remember(cursor);
      }}
      onKeyDown={onKeyDown}
      onClick={onClick}
    >
      <div style={{ height: `${height}px` }}>
        {groups?.slice(firstGroup, layout.sectionAt("top", below) + 1).map((group, at) => (
          <Heading
            key={group.value}
            group={group}
            top={(layout.sections[firstGroup + at]?.top ?? 0) - y + scrolled}
          />
        ))}
        {inView.map((entry, offset) => {
          const index = first + offset;
          const { left, top } = layout.place(index);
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
                left: `${left}px`,
                top: `${top - y + scrolled}px`,
                width: `${tile.width}px`,
                height: `${tile.height}px`,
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
