/** The script of every worker in a browser, on the isolated backend. */

import { parentPort, workerHost } from "./hosts/browser.js";
import { serve } from "./workers/serve.js";

serve(parentPort(), workerHost());
