// The package's worker, made to trap on a picture 13 pixels wide and to hang on one 17 wide.

const parse = JSON.parse;
JSON.parse = (text) => {
  const value = parse(text);
  const width = value?.info?.source?.width;
  if (width === 13) throw new WebAssembly.RuntimeError("unreachable");
  if (width === 17) for (;;);
  return value;
};

// Messages that come while the import is under way would be lost.
const early = [];
const keep = (event) => early.push(event.data);
self.addEventListener("message", keep);
import(`/node_modules/patchfeed/dist/${new URL(import.meta.url).searchParams.get("script")}`).then(() => {
  self.removeEventListener("message", keep);
  for (const data of early) self.dispatchEvent(new MessageEvent("message", { data }));
});
