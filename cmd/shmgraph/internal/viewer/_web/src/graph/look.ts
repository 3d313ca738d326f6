// How each node and edge is drawn.
import { computed, signal } from "@preact/signals";
import Sigma from "sigma";
import { extremityArrow, pathCurved, pathLine, pathLoop } from "sigma/rendering";
import { theme } from "../colors";
import { shorten } from "../format";
import { active } from "../live";
import { type EdgeData, hiddenEdgeTypes, hiddenNodeTypes, matches, type NodeData, selected, version, world } from "../world";

export type Renderer = Sigma<NodeData, EdgeData>;

export const labelSize = 11;

export const nearOnly = signal(false);
/** The shorter side of the drawing, in pixels. */
export const room = signal(600);

export function labelOf(node: NodeData): string {
  return shorten(node.name, 22);
}

let wasSmall = true;
/** A large graph has plain lines for edges, and no marks on what changes. The border moves, so that no graph flickers on it. */
export const isSmall = computed(() => {
  void version.value;
  return (wasSmall = world.order + world.size <= (wasSmall ? 2000 : 1500));
});

export interface Look {
  isMatch: (node: NodeData) => boolean;
  isLit: (edge: EdgeData) => boolean;
  isChosen: (item: NodeData | EdgeData) => boolean;
  isChanging: (item: NodeData | EdgeData) => boolean;
  showsNode: (node: NodeData) => boolean;
  showsEdge: (edge: EdgeData) => boolean;
  labelsEdge: (edge: EdgeData) => boolean;
  radius: number;
}

/** What the styles read. They run for every node, so it is worked out once for each change. */
export function currentLook(): Look {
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
    isChosen: (item) => item.key === chosen,
    isChanging: (item) => changing.has(item.key),
    showsNode: (node) => !nodeTypes.has(node.type) && (!isolated || near.has(node.key)),
    showsEdge: (edge) => !edgeTypes.has(edge.type),
    labelsEdge: (edge) => edge.key === chosen || (near.size <= 12 && isLit(edge)) || (world.size <= 150 && edge.type !== "RT"),
    radius: Math.max(1.5, Math.min(8, room.value / 15 / Math.sqrt(world.order))),
  };
}

/** The caller keeps look and labelled up to date, in place. */
export function newRenderer(container: HTMLElement, look: Look, labelled: Set<number>, adorned: boolean): Renderer {
  return new Sigma(world, container, {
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
        backdropColor: "transparent",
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
}
