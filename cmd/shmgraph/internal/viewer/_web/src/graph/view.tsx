import { effect, signal } from "@preact/signals";
import type { VNode } from "preact";
import { Canvas, Toggle } from "../widgets";
import { selected, version, world } from "../world";
import { chooseLabels, fit, keepInSight, reveal } from "./framing";
import { currentLook, isSmall, nearOnly, newRenderer, room } from "./look";
import { arrange, arranging, layouts } from "./place";

const fits = signal(0);

function mount(container: HTMLElement): () => void {
  const [look, labelled, adorned] = [currentLook(), new Set<number>(), isSmall.value];
  const sigma = newRenderer(container, look, labelled, adorned);
  sigma.on("clickNode", ({ node }) => (selected.value = Number(node)));
  sigma.on("clickEdge", ({ edge }) => (selected.value = Number(edge)));
  sigma.on("clickStage", () => (selected.value = undefined));

  let [labelling, styling, revealed] = [0, 0, selected.value];
  const afterRender = (): void => {
    labelling = 0;
    chooseLabels(sigma, look, labelled);
    keepInSight(sigma, look);
    if (revealed !== selected.value) reveal(sigma, (revealed = selected.value));
  };
  sigma.on("afterRender", () => (labelling ||= window.setTimeout(afterRender, adorned ? 50 : 500)));
  const resizes = new ResizeObserver(() => {
    sigma.resize().scheduleRender();
    room.value = Math.min(container.clientWidth, container.clientHeight);
  });
  resizes.observe(container);
  const stops = [
    effect(() => {
      if (adorned) void version.value;
      Object.assign(look, currentLook());
      // Styling a large graph takes longer than the time between two keys of a search.
      clearTimeout(styling);
      styling = window.setTimeout(() => sigma.scheduleRefresh(), adorned ? 0 : 250);
    }),
    layouts.subscribe(() => fit(sigma, look)),
    fits.subscribe(() => fit(sigma, look)),
  ];
  return () => {
    stops.forEach((stop) => stop());
    resizes.disconnect();
    [labelling, styling].forEach(clearTimeout);
    sigma.kill();
  };
}

export function GraphView(): VNode {
  void version.value;
  return (
    <Canvas key={isSmall.value} mount={mount} label="Graph" empty={world.order === 0 && "The graph has no nodes."}>
      <button onClick={() => fits.value++}>Fit</button>
      <button disabled={arranging.value} onClick={() => arrange(world)} title="Lay all the nodes out afresh">
        {arranging.value ? "Arranging…" : "Arrange"}
      </button>
      <Toggle value={nearOnly} title="Show only the selected node and its neighbours">
        Neighbours
      </Toggle>
    </Canvas>
  );
}
