import { render } from "preact";
import { App } from "./ui/App.tsx";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/pictures.css";
import "./styles/detail.css";
import "./styles/reports.css";

render(<App />, document.body);
