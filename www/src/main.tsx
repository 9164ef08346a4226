import { render } from "preact";
import { configure, requested } from "./state.ts";
import { App } from "./ui/App.tsx";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/pictures.css";
import "./styles/reports.css";

// The workers start while the user is still looking for a folder.
configure(requested.value);
render(<App />, document.body);
