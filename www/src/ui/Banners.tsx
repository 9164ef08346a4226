// What has gone wrong, above the view. Each banner lasts as long as its cause.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { advise, type Problem } from "../data/advice.ts";
import { AUTOMATIC, type Source } from "../data/source.ts";
import { plural } from "../format.ts";
import { failure, giveUpModel, retryModel } from "../state/models.ts";
import { notices, notify, type Topic } from "../state/notices.ts";
import { read, remove, reopen, sources } from "../state/sources.ts";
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

const CHOICES = {
  image_column: ["column", "Choose the picture's column:"],
  config: ["config", "Choose a config:"],
  split: ["split", "Choose a split:"],
} as const;

function SourceError({ source, problem }: { source: Source; problem: Problem }) {
  const { choices } = problem;
  const [name, question] = choices ? CHOICES[choices.option] : [];
  const text = advise(problem, source.origin.inputs[0] ?? "");
  return (
    <Banner
      text={question ? `${text}. ${question}` : text}
      close="Remove this source"
      onClose={() => remove(source)}
    >
      {name ? (
        choices?.among.map((value) => (
          <Action key={value} text={value} onClick={() => read(source, { [name]: value })} />
        ))
      ) : (
        <Action text="Try again" onClick={() => reopen(source)} />
      )}
      {Object.values(source.reading).some(Boolean) && (
        <Action text="Undo my choices" onClick={() => read(source, AUTOMATIC)} />
      )}
    </Banner>
  );
}

/** A shard that is lost is no picture, and nobody knows how many it has. */
function LostShards({ source }: { source: Source }) {
  const [isDismissed, dismiss] = useState(false);
  const [first, ...others] = source.listing.value && source.about.unlisted;
  if (!first || isDismissed) return null;
  const more = others.length ? ` and ${plural(others.length, "other file")}` : "";
  const text = `Pictures are missing: ${first.key}${more} cannot be listed: ${first.message}`;
  return (
    <Banner text={text} close="Dismiss" onClose={() => dismiss(true)}>
      <Action text="Try again" onClick={() => reopen(source)} />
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
      {failure.value && (
        <Banner text={failure.value} close="Do without this model" onClose={giveUpModel}>
          <Action text="Try again" onClick={() => retryModel("first")} />
        </Banner>
      )}
      {sources.value.map((source) => {
        const { problem } = source.listing.value;
        return problem ? (
          <SourceError key={source} source={source} problem={problem} />
        ) : (
          <LostShards key={source} source={source} />
        );
      })}
    </>
  );
}
