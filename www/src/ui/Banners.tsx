// What has gone wrong, above the view. Each banner lasts as long as its cause.

import type { ComponentChildren } from "preact";
import type { Source } from "../data/source.ts";
import { notices, notify, type Topic } from "../state/notices.ts";
import { settings, update } from "../state/settings.ts";
import { remove, reopen, sources } from "../state/sources.ts";
import { Icon } from "./controls.tsx";

function Banner(props: { text: string; close: string; onClose(): void; children: ComponentChildren }) {
  return (
    <div class="alert" role="alert">
      <div class="row">
        <p>{props.text}</p>
        {props.children}
      </div>
      <button type="button" aria-label={props.close} title={props.close} onClick={props.onClose}>
        <Icon name="close" />
      </button>
    </div>
  );
}

function Action({ text, onClick }: { text: string; onClick(): void }) {
  return (
    <button type="button" class="retry" onClick={onClick}>
      {text}
    </button>
  );
}

/** Where the package cannot tell the picture's column, it lists them all. */
function SourceError({ source, error }: { source: Source; error: string }) {
  const [, why, columns] = /^(.*); name the image column, one of: (.*)$/s.exec(error) ?? [];
  return (
    <Banner
      text={why ? `${why}. Choose the picture's column:` : error}
      close="Remove this source"
      onClose={() => remove(source)}
    >
      {columns
        ?.split(", ")
        .map((column) => <Action key={column} text={column} onClick={() => update({ column })} />) ?? (
        <Action text="Try again" onClick={() => reopen(source)} />
      )}
      {settings.value.column && (
        <Action text="Find the column by itself" onClick={() => update({ column: "" })} />
      )}
    </Banner>
  );
}

export function Banners() {
  return (
    <>
      {Object.entries(notices.value).map(([topic, { text, retry }]) => (
        <Banner key={topic} text={text} close="Dismiss" onClose={() => notify(topic as Topic, "")}>
          {retry && <Action text="Try again" onClick={retry} />}
        </Banner>
      ))}
      {sources.value.map((source) => {
        const { error } = source.listing.value;
        return error && <SourceError key={source} source={source} error={error} />;
      })}
    </>
  );
}
