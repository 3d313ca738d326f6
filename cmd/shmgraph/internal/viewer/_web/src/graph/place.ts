// Gives each new node a place, and moves no other: a picture that keeps still is one that people can learn.
import { signal } from "@preact/signals";
import type { World } from "../world";
import type { LayoutJob } from "./layout";

interface Point {
  x: number;
  y: number;
}

/** The least distance between new nodes and others, in the units of the layout. */
const spacing = 44;
const goldenAngle = Math.PI * (3 - Math.sqrt(5));
const mostRemembered = 20_000;

/** Counts the times that the whole graph has been laid out. */
export const layouts = signal(0);
export const arranging = signal(false);

/** Where nodes were, by name, so that one that comes back is where it was. */
const remembered = new Map<string, Point>();
/** Nodes that came with no edge. Each moves once, when it gets one. */
const loose = new Set<string>();
let worker: Worker | undefined;

class Floor {
  private readonly cells = new Map<number, Point[]>();
  /** How far the spiral around each centre has been searched. */
  private readonly searched = new Map<string, number>();

  private cellOf(x: number, y: number): number {
    return Math.floor(x / spacing) * 0x10000 + Math.floor(y / spacing);
  }

  take(point: Point): void {
    const cell = this.cellOf(point.x, point.y);
    this.cells.set(cell, [...(this.cells.get(cell) ?? []), point]);
  }

  isFree({ x, y }: Point, room = spacing): boolean {
    for (const dx of [-spacing, 0, spacing]) {
      for (const dy of [-spacing, 0, spacing]) {
        if (this.cells.get(this.cellOf(x + dx, y + dy))?.some((p) => Math.hypot(p.x - x, p.y - y) < room)) return false;
      }
    }
    return true;
  }

  /** Searches a spiral whose steps lengthen, so that a centre deep in a crowd is soon out of it. */
  freeNear(centre: Point): Point {
    const id = `${centre.x} ${centre.y}`;
    for (let [step, misses] = [this.searched.get(id) ?? 2, 0]; ; step += 1 + ((misses++ * misses) >> 6)) {
      const [radius, angle] = [0.7 * spacing * Math.sqrt(step), step * goldenAngle];
      const point = { x: centre.x + radius * Math.cos(angle), y: centre.y + radius * Math.sin(angle) };
      if (this.isFree(point)) {
        this.searched.set(id, step);
        return point;
      }
    }
  }
}

function remember(name: string, point: Point): void {
  remembered.delete(name);
  remembered.set(name, point);
  if (remembered.size > mostRemembered) remembered.delete(remembered.keys().next().value!);
}

/** Places nodes beside their neighbours, outwards from those that have a place. The result depends on names, not on keys. */
function place(world: World, nodes: string[]): void {
  const waiting = new Set(nodes);
  const floor = new Floor();
  world.forEachNode((key, node) => void (waiting.has(key) || floor.take(node)));
  const nameOf = (key: string): string => world.getNodeAttribute(key, "name");
  const inOrder = (keys: string[]): string[] =>
    keys.sort((a, b) => world.degree(b) - world.degree(a) || (nameOf(a) < nameOf(b) ? -1 : 1));
  const settle = (key: string, centre: Point): void => {
    const former = remembered.get(nameOf(key));
    const point = former && floor.isFree(former, spacing / 4) ? former : floor.freeNear(centre);
    waiting.delete(key);
    floor.take(point);
    world.mergeNodeAttributes(key, point);
    if (world.degree(key) === 0) loose.add(key);
    if (world.degree(key) > 0 || former) remember(nameOf(key), point);
  };
  const anchorOf = (key: string): string | undefined => world.findNeighbor(key, (other) => !waiting.has(other));
  const anchored = nodes.filter((key) => anchorOf(key) !== undefined);
  for (const first of [...inOrder(anchored), ...inOrder(nodes)]) {
    if (!waiting.has(first)) continue;
    settle(first, anchorOf(first) === undefined ? { x: 0, y: 0 } : world.getNodeAttributes(anchorOf(first)));
    const queue = [first];
    for (const key of queue) {
      for (const next of inOrder(world.filterNeighbors(key, (other) => waiting.has(other)))) {
        settle(next, world.getNodeAttributes(key));
        queue.push(next);
      }
    }
  }
}

export function placeNewcomers(world: World, newcomers: string[]): void {
  const strangers = newcomers.filter((key) => !remembered.has(world.getNodeAttribute(key, "name")));
  const linked = [...loose].filter(
    (key) => (!world.hasNode(key) || world.degree(key) > 0) && loose.delete(key) && world.hasNode(key),
  );
  if (strangers.length === world.order || strangers.length > Math.max(8, world.order / 2)) arrange(world);
  else if (newcomers.length + linked.length > 0) place(world, [...newcomers, ...linked]);
}

/** Lays the whole graph out afresh: roughly at once, and then by forces, off the page's thread. */
export function arrange(world: World): void {
  remembered.clear();
  place(world, world.nodes());
  layouts.value++;

  const keys = world.nodes().sort((a, b) => (world.getNodeAttribute(a, "name") < world.getNodeAttribute(b, "name") ? -1 : 1));
  const index = new Map(keys.map((key, i) => [key, i]));
  const job: LayoutJob = {
    spacing,
    nodes: keys.map((key) => world.getNodeAttributes(key)).map(({ x, y }) => ({ x, y })),
    links: world
      .mapEdges((_key, _edge, from, to) => ({ source: index.get(from)!, target: index.get(to)! }))
      .filter((link) => link.source !== link.target)
      .sort((a, b) => a.source - b.source || a.target - b.target),
  };
  worker?.terminate();
  worker = new Worker("layout.js", { type: "module" });
  arranging.value = true;
  worker.onerror = () => (arranging.value = false);
  worker.onmessage = ({ data }: MessageEvent<Point[]>) => {
    world.updateEachNodeAttributes((key, node) => Object.assign(node, data[index.get(key) ?? -1]));
    world.forEachNode((key, { name, x, y }) => (index.has(key) ? remember(name, { x, y }) : remembered.delete(name)));
    place(
      world,
      world.filterNodes((key) => !index.has(key)),
    );
    worker?.terminate();
    arranging.value = false;
    layouts.value++;
  };
  worker.postMessage(job);
}
