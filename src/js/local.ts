/** What a worker's script holds, for `workers: 0`. It is a file of its own, so that only they download it. */

export { serve } from "./workers/serve.js";
