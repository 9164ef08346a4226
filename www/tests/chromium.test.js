// One process, so that all of these share one browser.

import "./inputs.js";
import "./grid.js";
import "./detail.js";
import "./reports.js";
import "./native.js";
