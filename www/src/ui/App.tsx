// The page's frame: header, sidebar and the current view.

import { useState } from "preact/hooks";
import logo from "../logo.svg";
import { failure } from "../state/models.ts";
import { opened, survey } from "../state/results.ts";
import { settings, update, VIEWS } from "../state/settings.ts";
import { entries, isComplete, sources } from "../state/sources.ts";
import { Banners } from "./Banners.tsx";
import { Batches } from "./Batches.tsx";
import { Checks } from "./Checks.tsx";
import { Code } from "./Code.tsx";
import { Icon, IconButton } from "./controls.tsx";
import { Detail } from "./Detail.tsx";
import { Pictures } from "./Pictures.tsx";
import { Sidebar } from "./Sidebar.tsx";
import { DropCover } from "./Sources.tsx";
import { Summary } from "./Summary.tsx";
import { Welcome } from "./Welcome.tsx";

const COMPONENTS = { Pictures, Summary, Checks, Batches, Code };

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

function CurrentView() {
  const { view } = settings.value;
  if (!sources.value.length && view !== "Code") return <Welcome />;
  if (!entries.value.length && view !== "Code")
    return isComplete.value ? null : <p class="nothing">Listing the dataset…</p>;
  const View = COMPONENTS[view];
  if (survey.value) return <View survey={survey.value} />;
  return failure.value ? null : <p class="nothing">Starting the model…</p>;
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
          {VIEWS.map((name) => (
            <button
              key={name}
              type="button"
              aria-current={settings.value.view === name}
              onClick={() => update({ view: name })}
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
        <Banners />
        <CurrentView />
      </main>
      {opened.value && survey.value && <Detail entry={opened.value} survey={survey.value} />}
      <DropCover />
    </div>
  );
}
