// What would spoil training, and the samples of each class in each split.

import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { advise } from "../data/advice.ts";
import { type Census, type Class, missingIn, RARE, rareIn, takeCensus } from "../data/classes.ts";
import { SHOWS, splitOf } from "../data/fields.ts";
import type { Loaded } from "../data/measures.ts";
import type { Source } from "../data/source.ts";
import type { Survey } from "../data/survey.ts";
import { count, listOf, plural } from "../format.ts";
import { findings } from "../state/results.ts";
import { filter } from "../state/settings.ts";
import { entries, fieldNames, sources } from "../state/sources.ts";
import { Unmeasured } from "./Progress.tsx";

const ROWS_AT_A_TIME = 100;

const isCounted = ({ listing, counting, samples }: Source) =>
  listing.value.complete && counting.value.counted === samples.length;

/** A remote tar has to be fetched whole to be listed, so that is not done unasked. */
const isCheap = ({ isRemote, about, listing }: Source) =>
  !isRemote || about.blocks !== undefined || listing.value.complete;

function Counting() {
  const [asked, setAsked] = useState<boolean>();
  const left = sources.value.filter((source) => !isCounted(source) && !source.listing.value.problem);
  const isOn = asked ?? left.every(isCheap);
  const [tries, setTries] = useState(0);
  useEffect(() => {
    const unwanted = new AbortController();
    if (isOn) for (const source of sources.value) void source.countClasses(unwanted.signal);
    return () => unwanted.abort();
  }, [isOn, tries, sources.value]);
  if (!left.length) return null;
  const failed = left.find(({ counting }) => counting.value.problem);
  const problem = failed?.counting.value.problem;
  const counted = sources.value.reduce((sum, { counting }) => sum + counting.value.counted, 0);
  return (
    <p class="muted" role="status">
      {problem
        ? `The count stopped: ${advise(problem, failed.origin.inputs[0] ?? "")} `
        : `The classes of ${plural(counted, "sample")} are read so far. `}
      <button type="button" class="link" onClick={() => (problem ? setTries(tries + 1) : setAsked(!isOn))}>
        {problem ? "Try again" : isOn ? "Stop counting" : "Count all"}
      </button>
    </p>
  );
}

function Check(props: { title: string; found: boolean; children: ComponentChildren }) {
  return (
    <section class={props.found ? "card risk found" : "card risk"} aria-label={props.title}>
      <h2>{props.title}</h2>
      {props.children}
    </section>
  );
}

function Leaks({ survey, splits }: { survey: Survey; splits: string[] }) {
  const leaked = findings.value ? entries.value.filter((entry) => survey.splitsOf(entry).size > 1) : [];
  const bySplit = [...Map.groupBy(leaked, splitOf)].map(([split, all]) => `${count(all.length)} in ${split}`);
  return (
    <Check title="In more than one split" found={leaked.length > 0}>
      {leaked.length > 0 ? (
        <p>
          <button type="button" class="link" onClick={() => filter({ show: "leaked" })}>
            {plural(leaked.length, "picture")}
          </button>{" "}
          have an exact copy in another split: {bySplit.join(", ")}. A score on them is too good.
        </p>
      ) : (
        <p>{splits.length > 1 ? "No exact copy is in two splits." : "It takes two splits to check this."}</p>
      )}
      {splits.length > 1 && <Unmeasured />}
    </Check>
  );
}

function LostTargets({ survey }: { survey: Survey }) {
  const items = [...survey.results.values()].filter(
    (result): result is Loaded => result.ok && result.targets > 0,
  );
  if (!findings.value || !items.length) return null;
  const sum = (name: "targets" | "lost") => count(items.reduce((all, item) => all + item[name], 0));
  const hit = items.filter(({ lost }) => lost);
  const emptied = hit.filter(({ lost, targets }) => lost === targets).length;
  return (
    <Check title="Targets that a crop removes" found={hit.length > 0}>
      {hit.length ? (
        <p>
          {sum("lost")} of {sum("targets")} in the first epoch, from{" "}
          <button type="button" class="link" onClick={() => filter({ show: "lost" })}>
            {plural(hit.length, "picture")}
          </button>
          .{emptied > 0 && ` Nothing is left to learn in ${count(emptied)}.`}
        </p>
      ) : (
        <p>None of {sum("targets")} in the first epoch.</p>
      )}
      <Unmeasured />
    </Check>
  );
}

const namesOf = (classes: Class[]) => listOf(classes.map(({ name }) => name));

function ClassChecks({ census, isWhole }: { census: Census; isWhole: boolean }) {
  const { splits, sizes, unlabelled, classes } = census;
  const unknown = !classes.length
    ? "The samples have no classes."
    : !isWhole && "Not known until all are counted.";
  const rare = unknown ? [] : rareIn(census);
  const lines = (unknown ? [] : missingIn(census)).flatMap((missing, at) => {
    const [split, without] = [splits[at] || "The dataset", unlabelled[at] ?? 0];
    return [
      ...(missing.length ? [`${split} has no sample of ${namesOf(missing)}.`] : []),
      ...(without
        ? [`${split} has no class for ${count(without)} of ${plural(sizes[at] ?? 0, "sample")}.`]
        : []),
    ];
  });
  const few = `under 1/${RARE} of the median class's samples`;
  return (
    <>
      <Check title="Missing classes" found={lines.length > 0}>
        {(lines.length ? lines : [unknown || "Every split has every class."]).map((line) => (
          <p key={line}>{line}</p>
        ))}
      </Check>
      <Check title="Rare classes" found={rare.length > 0}>
        <p>{unknown || (rare.length ? `${namesOf(rare)}: ${few}.` : `None has ${few}.`)}</p>
      </Check>
    </>
  );
}

function ClassTable({ census, isWhole }: { census: Census; isWhole: boolean }) {
  const { splits, sizes, unlabelled } = census;
  const [rows, setRows] = useState(ROWS_AT_A_TIME);
  const [isBySize, setBySize] = useState(false);
  const classes = isBySize ? census.classes.toSorted((a, b) => a.total - b.total) : census.classes;
  const [rare, most] = [
    new Set(rareIn(census)),
    classes.reduce((most, { total }) => Math.max(most, total), 1),
  ];
  const link = (text: string, find: string, within = "") => (
    <button type="button" class="link" onClick={() => filter({ find, within })}>
      {text}
    </button>
  );
  return (
    <section class="card by-field classes" aria-label="Classes">
      <div class="row">
        <h2>{plural(classes.length, "class", "classes")}</h2>
        <button type="button" class="link push" onClick={() => setBySize(!isBySize)}>
          {isBySize ? "By name" : "Rarest first"}
        </button>
      </div>
      <div class="scrolls">
        <table>
          <thead>
            <tr>
              {["Class", ...splits.map((split) => split || "Samples"), "Share"].map((title) => (
                <th key={title}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {classes.slice(0, rows).map((one) => (
              <tr key={one.name} class={isWhole && rare.has(one) ? "rare" : undefined}>
                <td>{link(one.name, `${one.field}=${one.name}`)}</td>
                {one.counts.map((samples, at) => (
                  <td
                    key={splits[at]}
                    class={isWhole && !samples && sizes[at] !== unlabelled[at] ? "lacks" : undefined}
                  >
                    {samples ? link(count(samples), `${one.field}=${one.name}`, splits[at]) : 0}
                  </td>
                ))}
                <td>
                  <div class="share" style={{ "--share": one.total / most }} />
                </td>
              </tr>
            ))}
          </tbody>
          <tfoot>
            <tr>
              <td>All samples</td>
              {sizes.map((samples, at) => (
                <td key={splits[at]}>{link(count(samples), "", splits[at])}</td>
              ))}
              <td />
            </tr>
          </tfoot>
        </table>
      </div>
      {classes.length > rows && (
        <button type="button" class="button" onClick={() => setRows(rows + ROWS_AT_A_TIME)}>
          More classes
        </button>
      )}
    </section>
  );
}

export function Checks({ survey }: { survey: Survey }) {
  // The classes of boxes and masks come with their pictures.
  const isMeasured = ({ classField, entries }: Source) =>
    classField !== SHOWS || entries.every((entry) => survey.results.has(entry));
  const isWhole =
    Boolean(findings.value) && sources.value.every((source) => isCounted(source) && isMeasured(source));
  // Until all are counted, a picture that is measured may bring its class.
  const census = useMemo(
    () => takeCensus(sources.value),
    [entries.value, fieldNames.value, isWhole || findings.value],
  );
  return (
    <div class="view">
      <Counting />
      <div class="risks">
        <Leaks survey={survey} splits={census.splits} />
        <ClassChecks census={census} isWhole={isWhole} />
        <LostTargets survey={survey} />
      </div>
      <ClassTable census={census} isWhole={isWhole} />
    </div>
  );
}
