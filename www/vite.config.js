import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses, so that the site works from any folder of any host.
  base: "./",
  build: {
    assetsInlineLimit: 0,
    license: { fileName: "licenses.md" },
    rolldownOptions: { checks: { bundlerTimings: false } },
  },
  worker: { format: "es" },
  // The package and the samples lie above this folder.
  server: { fs: { allow: [".."] } },
});
