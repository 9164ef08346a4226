// The suite, in Node.

import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { freshProject } from "./support/project.js";
import { serveSuite } from "./support/routes.js";

const project = await freshProject(["suite"]);
const server = await serveSuite(project, false);
after(() => server.close());

const { testsFor, runTest } = await import(pathToFileURL(join(project, "suite/index.js")));
const where = { host: "node", backend: "isolated", server: server.url };
for (const name of testsFor(where)) test(name, () => runTest(name, where));
