// One process, so that all of these share one browser of each kind.

import "./inputs.js";
import "./datasets.js";
import "./remote.js";
import "./stalls.js";
import "./splits.js";
import "./training.js";
import "./targets.js";
import "./models.js";
import "./grid.js";
import "./detail.js";
import "./reports.js";
import "./native.js";
import { runAll } from "./support/suite.js";
import { native } from "./support/tensors.js";

// Built first, since the build would hold up tests that are under way.
native();
runAll();
