/** The script of every worker in a browser, on the shared backend. */

import { parentPort, workerHost } from "./hosts/browser.js";
import { serve } from "./workers/serve.js";
import { playSharedRole } from "./workers/shared.js";

serve(parentPort(), workerHost(), playSharedRole);
