import { effect, signal } from "@preact/signals";
import { render, type VNode } from "preact";
import "uplot/dist/uPlot.min.css";
import { fragment } from "./api";
import { amount, count } from "./format";
import { GraphView } from "./graph/view";
import { connect, connection, run, status } from "./live";
import { Conflicts } from "./panels/conflicts";
import { Dialog } from "./panels/dialog";
import { Inspector } from "./panels/inspector";
import { Plots } from "./panels/plots";
import { Sidebar } from "./panels/sidebar";
import { System } from "./panels/system";
import { TreeView } from "./scene/tree";
import { SceneView } from "./scene/view";
import "./style/base.css";
import "./style/workspace.css";
import "./style/panels.css";
import { selected, version, world } from "./world";

const views: [id: string, title: string, content: () => VNode[]][] = [
  ["overview", "Overview", () => [<GraphView key="graph" />, <SceneView key="3d" />]],
  ["graph", "Graph", () => [<GraphView key="graph" />]],
  ["tree", "RT tree", () => [<TreeView key="tree" />]],
  ["3d", "3D", () => [<SceneView key="3d" />]],
  ["top", "From above", () => [<SceneView key="top" fromAbove />]],
  ["system", "System", () => [<System key="system" />]],
  ["conflicts", "Conflicts", () => [<Conflicts key="conflicts" />]],
];

function viewInAddress(): (typeof views)[number] {
  return views.find(([id]) => id === fragment().get("view")) ?? views[1]!;
}

const view = signal(viewInAddress());

function show(id: string): void {
  const settings = fragment();
  settings.set("view", id);
  location.hash = settings.toString();
}

function Figures(): VNode {
  void version.value;
  const words = { connecting: "Connecting", live: "Live", lost: "Reconnecting", refused: "No access" };
  return (
    <div class="figures">
      <span>{count(world.order, "node")}</span>
      <span>{count(world.size, "edge")}</span>
      <span>{amount(Math.round(status.value?.rate ?? 0))} writes/s</span>
      <span role="status" class={`state ${connection.value}`}>
        {words[connection.value]}
      </span>
    </div>
  );
}

function Header(): VNode {
  const conflicts = status.value?.conflicts ?? 0;
  return (
    <header>
      <h1>
        <img src="icon.svg" alt="" />
        shmgraph <span class="faint clipped">{status.value?.graph}</span>
      </h1>
      <nav role="tablist">
        {views.map(([id, title]) => (
          <button key={id} role="tab" aria-selected={id === view.value[0]} onClick={() => show(id)}>
            {title}
            {id === "conflicts" && conflicts > 0 && <span class="badge">{conflicts}</span>}
          </button>
        ))}
      </nav>
      <Figures />
    </header>
  );
}

function App(): VNode {
  if (connection.value === "refused") {
    return (
      <p class="empty" role="alert">
        Open the URL that <code>shmgraph view</code> printed. Its token is new at each start, unless it has a{" "}
        <code>--token-file</code>.
      </p>
    );
  }
  return (
    <>
      <Header />
      <div class={`workspace ${connection.value}`}>
        <Sidebar />
        <main>
          <div class="panes">{view.value[2]()}</div>
          <Plots />
        </main>
        {selected.value !== undefined && <Inspector key={`${run.value} ${selected.value}`} item={selected.value} />}
      </div>
      <Dialog key={run.value} />
    </>
  );
}

addEventListener("hashchange", () => (view.value = viewInAddress()));
effect(() => void (document.title = status.value ? `${status.value.graph} · shmgraph` : "shmgraph"));
connect();
render(<App />, document.body);
