// The project's sample pictures, which the build copies into the site.

import type { Entry } from "./inputs.ts";

const addresses = import.meta.glob<string>("../../../samples/*.{jpg,png,webp}", {
  eager: true,
  query: "?url",
  import: "default",
});

export const samples: Entry[] = Object.entries(addresses).map(([path, address]) => ({
  key: path.replace("../../../", ""),
  origin: "sample",
  open: async () => new URL(address, location.href),
}));
