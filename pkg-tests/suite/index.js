// The tests that run in Node and in browsers alike. They know only what the package exports.

import "./pool.js";
import "./inputs.js";
import "./reads.js";
import "./pixels.js";
import "./formats.js";
import "./failures.js";
import "./recipes.js";
import "./clips.js";
import "./loader.js";
import "./order.js";
import "./lifetime.js";
import "./streams.js";
import "./datasets.js";
import "./by-name.js";
import "./gauge.js";
import "./large.js";
import "./create-loader.js";
import "./lists.js";
import "./targets.js";
import "./scenarios.js";
import "./released.js";

export { runTest, testsFor } from "./harness.js";
