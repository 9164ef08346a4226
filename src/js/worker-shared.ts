/** The script of every worker in a browser, on the shared backend. */

import { connect } from "./hosts/browser-worker.js";
import { serve } from "./workers/serve.js";
import { playSharedRole } from "./workers/shared.js";

serve(...connect(), playSharedRole);
