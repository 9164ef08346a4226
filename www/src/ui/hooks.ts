import { useEffect, useState } from "preact/hooks";

/** What `make` gave, or threw, for these `inputs`. It is nothing while that is under way. */
export function useAsync<T>(make: (unwanted: AbortSignal) => Promise<T> | undefined, inputs: unknown[]) {
  const [made, setMade] = useState<{ inputs: unknown[]; value: T | Error }>();
  useEffect(() => {
    const unwanted = new AbortController();
    const keep = (value: T | Error) => unwanted.signal.aborted || setMade({ inputs, value });
    make(unwanted.signal)?.then(keep, (error) =>
      keep(error instanceof Error ? error : new Error(String(error))),
    );
    return () => unwanted.abort();
  }, inputs);
  return made?.inputs.every((input, at) => input === inputs[at]) ? made.value : undefined;
}
