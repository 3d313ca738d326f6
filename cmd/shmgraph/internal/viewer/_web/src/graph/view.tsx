import { computed, effect, signal } from "@preact/signals";
import type { VNode } from "preact";
import Sigma from "sigma";
import { extremityArrow, pathCurved, pathLine, pathLoop } from "sigma/rendering";
import { theme } from "../colors";
import { declutter } from "../declutter";
import { shorten } from "../format";
import { active } from "../live";
import { Canvas, Toggle } from "../widgets";
import { type EdgeData, hiddenEdgeTypes, hiddenNodeTypes, matches, type NodeData, selected, version, world } from "../world";
import { arrange, arranging, layouts } from "./place";

const mostLabels = 120;
const labelSize = 11;

const ruler = new OffscreenCanvas(1, 1).getContext("2d")!;
ruler.font = `${labelSize}px ${theme.font}`;

function labelOf(node: NodeData): string {
  return shorten(node.name, 22);
}

const nearOnly = signal(false);
const fits = signal(0);
/** The shorter side of the drawing, in pixels. */
const room = signal(600);

let wasSmall = true;
/** A large graph has plain lines for edges, and no marks on what changes. The border moves, so that no graph flickers on it. */
const isSmall = computed(() => {
  void version.value;
  return (wasSmall = world.order + world.size <= (wasSmall ? 2000 : 1500));
});

/** What the styles read. They run for every node, so it is worked out once for each change. */
function currentLook() {
  const chosen = selected.value;
  const around = world.hasNode(chosen)
    ? [String(chosen), ...world.neighbors(chosen)]
    : world.hasEdge(chosen)
      ? world.extremities(chosen)
      : [];
  const near = new Set(around.map(Number));
  const [nodeTypes, edgeTypes, isMatch] = [hiddenNodeTypes.value, hiddenEdgeTypes.value, matches.value];
  const isolated = nearOnly.value && near.size > 0;
  const changing = isSmall.value ? active.value : new Set<number>();
  const isLit = (edge: EdgeData): boolean =>
    edge.key === chosen || (world.hasNode(chosen) && world.hasExtremity(edge.key, chosen));
  return {
    isMatch,
    isLit,
    isChosen: (item: NodeData | EdgeData) => item.key === chosen,
    isChanging: (item: NodeData | EdgeData) => changing.has(item.key),
    showsNode: (node: NodeData) => !nodeTypes.has(node.type) && (!isolated || near.has(node.key)),
    showsEdge: (edge: EdgeData) => !edgeTypes.has(edge.type),
    labelsEdge: (edge: EdgeData) =>
      edge.key === chosen || (near.size <= 12 && isLit(edge)) || (world.size <= 150 && edge.type !== "RT"),
    radius: Math.max(1.5, Math.min(8, room.value / 15 / Math.sqrt(world.order))),
  };
}

function mount(container: HTMLElement): () => void {
  const adorned = isSmall.value;
  let look = currentLook();
  let labelled = new Set<number>();
  const sigma = new Sigma(world, container, {
    primitives: {
      edges: adorned
        ? { paths: [pathLine(), pathCurved(), pathLoop()], extremities: [extremityArrow({ lengthRatio: 5, widthRatio: 4 })] }
        : { paths: [pathLine()] },
    },
    styles: {
      nodes: {
        x: { attribute: "x" },
        y: { attribute: "y" },
        size: (node) => look.radius * (1 + Math.min(0.8, Math.sqrt(world.degree(node.key)) / 8)),
        color: (node) => (look.isMatch(node) ? node.color : theme.line),
        visibility: (node) => (look.showsNode(node) ? "visible" : "hidden"),
        depth: (node, state) => (state.isHovered || look.isChosen(node) ? "topNodes" : "nodes"),
        cursor: "pointer",
        label: (node) => labelOf(node),
        labelColor: theme.text,
        labelFont: theme.font,
        labelSize,
        labelPosition: "below",
        labelBackgroundColor: adorned ? "transparent" : theme.background,
        labelVisibility: (node, state) => (state.isHovered || labelled.has(node.key) ? "visible" : "hidden"),
        backdropVisibility: (node) => (look.isChosen(node) || look.isChanging(node) ? "visible" : "hidden"),
        backdropArea: "node",
        backdropColor: theme.background,
        backdropPadding: 4,
        backdropShadowBlur: 0,
        backdropBorderWidth: (node) => (look.isChosen(node) ? 2.5 : 1.5),
        backdropBorderColor: (node) => (look.isChosen(node) ? "#ffffff" : theme.live),
      },
      edges: {
        size: (edge) => (adorned ? 2 : 0.6) * (look.isChosen(edge) ? 2 : 1),
        color: (edge) => (look.isChanging(edge) ? theme.live : look.isLit(edge) ? theme.text : theme.edge),
        visibility: (edge) => (look.showsEdge(edge) ? "visible" : "hidden"),
        ...(adorned && { head: "arrow", parallelPath: "curved", selfLoopPath: "loop" }),
        cursor: "pointer",
        label: (edge) => (look.labelsEdge(edge) ? shorten(edge.type, 20) : ""),
        labelColor: theme.faint,
        labelFont: theme.font,
        labelSize: 10,
        labelPosition: "over",
        labelBackgroundColor: theme.background,
        labelBackgroundPadding: 1,
      },
    },
    settings: {
      allowInvalidContainer: true,
      itemSizesReference: "screen",
      enableEdgeEvents: adorned,
      enableNodeDrag: true,
      enableCameraRotation: false,
      renderEdgeLabels: adorned,
      edgeLabelAnchors: "allNodes",
      minEdgeThickness: 0.5,

      stagePadding: 44,
    },
  });
  sigma.on("clickNode", ({ node }) => (selected.value = Number(node)));
  sigma.on("clickEdge", ({ edge }) => (selected.value = Number(edge)));
  sigma.on("clickStage", () => (selected.value = undefined));

  // Sigma's own choice of labels lets them overlap.
  const chooseLabels = (): void => {
    const { width, height } = sigma.getDimensions();
    const spots = world
      .mapNodes((key, node) => ({ node, rank: look.isChosen(node) ? Infinity : world.degree(key) }))
      .filter(({ node }) => look.showsNode(node) && (look.isMatch(node) || look.isChosen(node)))
      .map((spot) => ({ ...spot, ...sigma.graphToViewport(spot.node) }))
      .filter(({ x, y }) => x > 0 && y > 0 && x < width && y < height)
      .sort((a, b) => b.rank - a.rank || a.node.key - b.node.key);
    const margin = spots.length > mostLabels ? 24 : 1;
    const chosen = declutter(spots, mostLabels, ({ node, x, y }) => {
      const half = ruler.measureText(labelOf(node)).width / 2 + margin + 2;
      return { left: x - half, right: x + half, top: y - margin, bottom: y + labelSize + margin };
    });
    const [before, after] = [labelled, new Set(chosen.map(({ node }) => node.key))];
    const nodes = [...before, ...after].filter((key) => before.has(key) !== after.has(key) && world.hasNode(key)).map(String);
    labelled = after;
    if (nodes.length > 0) sigma.scheduleRefresh({ partialGraph: { nodes } });
  };
  let [labelling, styling] = [0, 0];
  sigma.on("afterRender", () => {
    labelling ||= window.setTimeout(
      () => {
        labelling = 0;
        chooseLabels();
      },
      adorned ? 50 : 500,
    );
  });

  // A frame that followed the nodes would move all of them whenever one came or went.
  const fit = (): void => {
    const shown = world.mapNodes((_, node) => node).filter(look.showsNode);
    const extent = (axis: "x" | "y"): [number, number] => {
      const [low, high] = shown.reduce(
        ([a, b], node) => [Math.min(a, node[axis]), Math.max(b, node[axis])],
        [shown[0]?.[axis] ?? 0, shown[0]?.[axis] ?? 0],
      );
      const margin = Math.max(0, 260 - (high - low)) / 2;
      return [low - margin, high + margin];
    };
    sigma.setCustomBBox({ x: extent("x"), y: extent("y") });
    sigma.getCamera().setState({ x: 0.5, y: 0.5, ratio: 1 });
    sigma.scheduleRefresh();
  };
  const reveal = (key: number | undefined): void => {
    const node = sigma.getNodeDisplayData(String(key));
    if (!node) return;
    const [{ x, y }, { width, height }] = [sigma.framedGraphToViewport(node), sigma.getDimensions()];
    if (x < 0 || y < 0 || x > width || y > height) void sigma.getCamera().animate({ x: node.x, y: node.y });
  };
  const resizes = new ResizeObserver(() => {
    sigma.resize().scheduleRender();
    room.value = Math.min(container.clientWidth, container.clientHeight);
  });
  resizes.observe(container);
  const stops = [
    effect(() => {
      if (adorned) void version.value;
      look = currentLook();
      // Styling a large graph takes longer than the time between two keys of a search.
      clearTimeout(styling);
      styling = window.setTimeout(() => sigma.scheduleRefresh(), adorned ? 0 : 250);
    }),
    layouts.subscribe(fit),
    fits.subscribe(fit),
    selected.subscribe(reveal),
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
