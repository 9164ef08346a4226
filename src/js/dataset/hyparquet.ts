/** The libraries that decode Parquet. They are a file of their own in dist/, which loads on first use. */

import { gunzipSync } from "fflate";
import { decompress } from "fzstd";
import type { Compressors } from "hyparquet";

export { parquetHeader } from "hyparquet/src/column.js";
export { parquetMetadata, parquetSchema } from "hyparquet/src/metadata.js";
export { parquetReadObjects } from "hyparquet/src/read.js";

/** Snappy is built in. Given their output, these two cannot unpack more than a page declares. */
export const compressors: Compressors = {
  GZIP: (input, length) => gunzipSync(input, { out: new Uint8Array(length) }),
  ZSTD: (input, length) => decompress(input, new Uint8Array(length)),
};
