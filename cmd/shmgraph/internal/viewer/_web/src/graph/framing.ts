// What depends on where nodes fall on the screen: the frame, and which labels there is room for.
import { theme } from "../colors";
import { declutter } from "../declutter";
import { nodeOf, world } from "../world";
import { labelOf, labelSize, type Look, type Renderer } from "./look";

const mostLabels = 120;
/** The least that is framed, in the units of the layout. */
const narrowest = 260;

const ruler = new OffscreenCanvas(1, 1).getContext("2d")!;
ruler.font = `${labelSize}px ${theme.font}`;

function isInSight(sigma: Renderer, { x, y }: { x: number; y: number }): boolean {
  const { width, height } = sigma.getDimensions();
  return x >= 0 && y >= 0 && x <= width && y <= height;
}

/** Sigma's own choice of labels lets them overlap. */
export function chooseLabels(sigma: Renderer, look: Look, labelled: Set<number>): void {
  const spots = world
    .mapNodes((key, node) => ({ node, rank: look.isChosen(node) ? Infinity : world.degree(key) }))
    .filter(({ node }) => look.showsNode(node) && (look.isMatch(node) || look.isChosen(node)))
    .map((spot) => ({ ...spot, ...sigma.graphToViewport(spot.node) }))
    .filter((spot) => isInSight(sigma, spot))
    .sort((a, b) => b.rank - a.rank || a.node.key - b.node.key);
  const margin = spots.length > mostLabels ? 24 : 1;
  const chosen = declutter(spots, mostLabels, ({ node, x, y }) => {
    const half = ruler.measureText(labelOf(node)).width / 2 + margin + 2;
    return { left: x - half, right: x + half, top: y - margin, bottom: y + labelSize + margin };
  });
  const wanted = new Set(chosen.map(({ node }) => node.key));
  const changed = [...labelled, ...wanted].filter((key) => labelled.has(key) !== wanted.has(key));
  for (const key of changed) if (!labelled.delete(key)) labelled.add(key);
  const nodes = changed.map(String).filter((key) => world.hasNode(key));
  if (nodes.length > 0) sigma.scheduleRefresh({ partialGraph: { nodes } });
}

/** The frame is fixed until the next fit: one that followed the nodes would move all of them whenever one came or went. */
export function fit(sigma: Renderer, look: Look): void {
  const shown = world.mapNodes((_, node) => node).filter(look.showsNode);
  const extent = (axis: "x" | "y"): [number, number] => {
    const [low, high] = shown.reduce(
      ([a, b], node) => [Math.min(a, node[axis]), Math.max(b, node[axis])],
      [shown[0]?.[axis] ?? 0, shown[0]?.[axis] ?? 0],
    );
    const margin = Math.max(0, narrowest - (high - low)) / 2;
    return [low - margin, high + margin];
  };
  sigma.setCustomBBox({ x: extent("x"), y: extent("y") });
  sigma.getCamera().setState({ x: 0.5, y: 0.5, ratio: 1 });
  sigma.scheduleRefresh();
}

/** Until the user steers, the frame grows when a node has come outside it. */
export function keepInSight(sigma: Renderer, look: Look): void {
  const [{ x, y, ratio }, { width, height }] = [sigma.getCamera(), sigma.getDimensions()];
  if (x !== 0.5 || y !== 0.5 || ratio !== 1 || sigma.getGraphState().isDragging || Math.min(width, height) < 100) return;
  if (world.someNode((_, node) => look.showsNode(node) && !isInSight(sigma, sigma.graphToViewport(node)))) fit(sigma, look);
}

/** Call it only after a render, since Sigma has no coordinates for a change before that. */
export function reveal(sigma: Renderer, key: number | undefined): void {
  const node = nodeOf(key);
  if (node && !isInSight(sigma, sigma.graphToViewport(node))) void sigma.getCamera().animate(sigma.graphToFramedGraph(node));
}
