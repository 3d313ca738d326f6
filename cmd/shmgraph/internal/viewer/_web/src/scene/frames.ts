// The page's copy of the RT tree and of what hangs on it. It is fetched only while a view shows it.
import { batch, computed, signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { get, type Placement, type Scene, type Shape } from "../api";
import { follow, now, run, sleep } from "../live";
import { byName, type NodeData, nodeOf, version } from "../world";

export interface Frame {
  node: NodeData;
  depth: number;
  /** Its place in the list of frames, or -1. */
  parent: number;
  children: number;
  last: boolean;
}

export const placements = new Map<number, Placement>();
export const shapes = new Map<number, Shape>();
/** Counts the changes to placements and shapes. */
export const moves = signal(0);
/** Counts those that change the tree itself. */
const grafts = signal(0);

/** When the placements were last known to be current. */
export const checked = signal(0);

export const unitChoice = signal<"auto" | "mm" | "m">("auto");

let fetched = { run: "", version: 0 };

function apply(scene: Scene): void {
  let grafted = false;
  for (const placement of scene.placements) {
    grafted ||= (placements.get(placement.key)?.parent ?? 0) !== placement.parent;
    if (placement.edge === 0) placements.delete(placement.key);
    else placements.set(placement.key, placement);
  }
  for (const shape of scene.shapes) {
    const drawn = Boolean(shape.box ?? shape.figures);
    grafted ||= drawn !== Boolean(shapes.get(shape.key)?.box ?? shapes.get(shape.key)?.figures);
    shapes.set(shape.key, shape);
  }
  batch(() => {
    inMillimetres.value = looksLikeMillimetres() || (inMillimetres.value && !grafted);
    if (grafted) grafts.value++;
    moves.value++;
  });
}

export function useScene(period: number): void {
  useEffect(() => {
    if (fetched.run !== run.value) {
      fetched = { run: run.value, version: 0 };
      placements.clear();
      shapes.clear();
      grafts.value++;
    }
    // Keys only grow, so a row below the newest key that has no node is of one that has gone.
    const stopPruning = version.subscribe(() => {
      const newest = [...placements.keys(), ...shapes.keys()].reduce(
        (most, key) => (nodeOf(key) ? Math.max(most, key) : most),
        0,
      );
      for (const rows of [placements, shapes]) for (const key of rows.keys()) if (key < newest && !nodeOf(key)) rows.delete(key);
    });
    const { stop } = follow(
      (hint) => {
        if (hint.scene <= fetched.version && hint.time - checked.peek() > 0.25) checked.value = hint.time;
        return hint.scene > fetched.version;
      },
      period,
      async (stopped) => {
        const scene = await get<Scene>("scene", { since: fetched.version });
        if (stopped()) return;
        [fetched.version, checked.value] = [scene.version, now()];
        apply(scene);
        await sleep(1000 * scene.rest - period);
      },
    );
    return () => {
      stop();
      stopPruning();
    };
  }, [run.value]);
}

/** Every frame, parents before their children. A cycle is cut where the walk meets it. */
export const frames = computed<Frame[]>(() => {
  void [grafts.value, version.value];
  const children = new Map<number, NodeData[]>();
  const members = new Set<NodeData>();
  for (const { key, parent } of placements.values()) {
    const [node, above] = [nodeOf(key), nodeOf(parent)];
    if (!node || !above) continue;
    members.add(node).add(above);
    if (!children.get(parent)?.push(node)) children.set(parent, [node]);
  }
  for (const { key, box, figures } of shapes.values()) if ((box ?? figures) && nodeOf(key)) members.add(nodeOf(key)!);

  const list: Frame[] = [];
  const isRoot = (node: NodeData): boolean => !nodeOf(placements.get(node.key)?.parent);
  const inOrder = (nodes: NodeData[]): NodeData[] => nodes.sort((a, b) => byName(a.name, b.name));
  const roots = inOrder([...members].filter(isRoot)).sort((a, b) => Number(children.has(b.key)) - Number(children.has(a.key)));
  for (const root of [...roots, ...members]) {
    const stack = members.has(root) ? [{ node: root, depth: 0, parent: -1, last: true }] : [];
    for (let next = stack.pop(); next; next = stack.pop()) {
      members.delete(next.node);
      const below = inOrder(children.get(next.node.key)?.filter((child) => members.has(child)) ?? []).reverse();
      const [parent, depth] = [list.push({ ...next, children: below.length }) - 1, next.depth + 1];
      below.forEach((node, i) => stack.push({ node, depth, parent, last: i === 0 }));
    }
  }
  return list;
});

/** DSR's graphs name no unit. Few robots have many frames over 50 m from their parents, or nearly all within 50 mm. */
function looksLikeMillimetres(): boolean {
  const lengths = [...placements.values()].map(({ translation }) => Math.hypot(...translation)).filter((length) => length > 0);
  return lengths.filter((length) => length > 50).length > lengths.length / 4;
}

/** While the tree keeps its shape the guess goes only one way, or it would flip as a robot passes the origin. */
const inMillimetres = signal(false);

export const unit = computed(() => (unitChoice.value === "auto" ? (inMillimetres.value ? "mm" : "m") : unitChoice.value));
