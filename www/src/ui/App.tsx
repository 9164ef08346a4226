// The page's frame: header, sidebar and the current view.

import { useState } from "preact/hooks";
import logo from "../logo.svg";
import { active, detail, entries, problems, view } from "../state.ts";
import { Batches } from "./Batches.tsx";
import { Code } from "./Code.tsx";
import { Icon, IconButton } from "./controls.tsx";
import { Detail } from "./Detail.tsx";
import { Pictures } from "./Pictures.tsx";
import { Sidebar } from "./Sidebar.tsx";
import { DropCover } from "./Sources.tsx";
import { Summary } from "./Summary.tsx";
import { Welcome } from "./Welcome.tsx";

const VIEWS = { Pictures, Summary, Batches, Code };

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

function CurrentView() {
  if (!entries.value.length && view.value !== "Code") return <Welcome />;
  const View = VIEWS[view.value];
  return active.value ? <View {...active.value} /> : <p class="nothing">Starting the workers…</p>;
}

export function App() {
  const [sidebarOpen, setSidebarOpen] = useState(false);
  return (
    <div class="app">
      <header class="header">
        <h1>
          <img src={logo} alt="" width={20} height={20} />
          patchfeed <small>preview</small>
        </h1>
        <nav class="tabs" aria-label="Views">
          {(Object.keys(VIEWS) as (keyof typeof VIEWS)[]).map((name) => (
            <button
              key={name}
              type="button"
              aria-current={view.value === name}
              onClick={() => {
                view.value = name;
              }}
            >
              {name}
            </button>
          ))}
        </nav>
        <div class="row push">
          <button
            type="button"
            class="button sidebar-toggle"
            aria-expanded={sidebarOpen}
            onClick={() => setSidebarOpen(!sidebarOpen)}
          >
            <Icon name="settings" /> Set up
          </button>
          <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
        </div>
      </header>
      <Sidebar open={sidebarOpen} />
      <main>
        {problems.value.length > 0 && (
          <div class="alert" role="alert">
            <p>{problems.value.slice(0, 3).join(" ")}</p>
            <button
              type="button"
              aria-label="Dismiss"
              onClick={() => {
                problems.value = [];
              }}
            >
              <Icon name="close" />
            </button>
          </div>
        )}
        <CurrentView />
      </main>
      {detail.value && active.value && <Detail {...detail.value} survey={active.value.survey} />}
      <DropCover />
    </div>
  );
}
