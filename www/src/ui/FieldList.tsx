// All of a sample's fields. A conversation is shown turn by turn.

import { fieldText, fieldValue, isRecord, namesIn, plainText } from "../data/fields.ts";
import type { Entry } from "../data/source.ts";
import { Facts } from "./controls.tsx";

const MAX_FIELD_LENGTH = 5000;
const MAX_TURNS = 200;

type Turn = [speaker: string, text: string];

/** A message's content is text, or a list of texts and places for pictures. */
const contentText = (content: unknown): string =>
  [content]
    .flat()
    .map((part) => (isRecord(part) ? plainText(part.text) || `<${plainText(part.type)}>` : plainText(part)))
    .join(" ");

/** As transformers has them, as LLaVA has them, or as pairs of a question and its answer. */
function turnsOf(message: unknown): Turn[] {
  if (!isRecord(message)) return [];
  if ("role" in message) return [[plainText(message.role), contentText(message.content)]];
  if ("from" in message) return [[plainText(message.from), contentText(message.value)]];
  return "user" in message && "assistant" in message
    ? (["user", "assistant"] as const).map((speaker) => [speaker, contentText(message[speaker])])
    : [];
}

function shown(entry: Entry, name: string) {
  const value = fieldValue(entry, name);
  const messages = Array.isArray(value) ? value.slice(0, MAX_TURNS).map(turnsOf) : [];
  if (!messages.length || messages.some(({ length }) => !length))
    return fieldText(entry, name).slice(0, MAX_FIELD_LENGTH);
  return (
    <ul class="turns">
      {messages.flat().map((turn) => (
        <li key={turn}>
          <i>{turn[0]}</i> {turn[1].slice(0, MAX_FIELD_LENGTH)}
        </li>
      ))}
    </ul>
  );
}

export function FieldList({ entry }: { entry: Entry }) {
  const names = [...namesIn(entry.fields), ...(entry.folderSplit ? ["split"] : [])];
  if (!names.length) return null;
  return (
    <section class="field-list" aria-label="Fields">
      <Facts facts={Object.fromEntries(names.map((name) => [name, shown(entry, name)]))} />
    </section>
  );
}
