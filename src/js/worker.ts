/** The script of every worker in a browser, on the isolated backend. */

import { connect } from "./hosts/browser-worker.js";
import { serve } from "./workers/serve.js";

serve(...connect());
