// The page's copy of the graph's structure, and what the user has chosen to see of it.
import { computed, signal } from "@preact/signals";
import { MultiDirectedGraph } from "graphology";
import type { Structure } from "./api";
import { colorOfType } from "./colors";
import { placeNewcomers } from "./graph/place";

export interface NodeData {
  key: number;
  name: string;
  type: string;
  color: string;
  x: number;
  y: number;
}

export interface EdgeData {
  key: number;
  type: string;
}

export type World = MultiDirectedGraph<NodeData, EdgeData>;

export const world: World = new MultiDirectedGraph();
/** Counts the changes to world, for what must follow them. */
export const version = signal(0);
export const selected = signal<number | undefined>(undefined);
export const search = signal("");
export const hiddenNodeTypes = signal<ReadonlySet<string>>(new Set());
export const hiddenEdgeTypes = signal<ReadonlySet<string>>(new Set());

export function nodeOf(key: number | undefined): NodeData | undefined {
  return world.hasNode(key) ? world.getNodeAttributes(key) : undefined;
}

export function titleOf(key: number): string {
  if (!world.hasEdge(key)) return nodeOf(key)?.name ?? "";
  return `${world.getSourceAttribute(key, "name")} → ${world.getTargetAttribute(key, "name")}`;
}

/** Tells a node or edge from one run of the server to the next. */
export function identityOf(key: number): string {
  return world.hasEdge(key) ? `${titleOf(key)}\n${world.getEdgeAttribute(key, "type")}` : titleOf(key);
}

export function keyOf(identity: string): number | undefined {
  const found = identity.includes("\n")
    ? world.findEdge((_, edge) => identityOf(edge.key) === identity)
    : world.findNode((_, node) => node.name === identity);
  return found === undefined ? undefined : Number(found);
}

let awaited: string | undefined;

/** Selects a node as soon as the page knows it. */
export function selectWhenKnown(identity: string): void {
  const key = keyOf(identity);
  awaited = key === undefined ? identity : undefined;
  selected.value = key ?? selected.peek();
}

function dropStale(reply: Structure, restarted: boolean): void {
  if (restarted) {
    awaited = selected.peek() === undefined ? awaited : identityOf(selected.peek()!);
    selected.value = undefined;
    world.clear();
  }
  const kept = new Set(reply.whole ? [...reply.nodes, ...reply.edges].map((row) => row.key) : []);
  const gone = reply.whole ? [...world.edges(), ...world.nodes()].map(Number).filter((key) => !kept.has(key)) : reply.deleted;
  for (const key of gone) {
    if (world.hasEdge(key)) world.dropEdge(key);
    else if (world.hasNode(key)) world.dropNode(key);
  }
}

export function applyStructure(reply: Structure, restarted: boolean): void {
  dropStale(reply, restarted);
  const nodes = reply.nodes.filter((node) => !world.hasNode(node.key));
  for (const type of [...new Set(nodes.map((node) => node.type))].sort()) colorOfType(type);
  for (const node of nodes) world.addNode(node.key, { ...node, color: colorOfType(node.type), x: 0, y: 0 });
  const edges = reply.edges.filter((edge) => !world.hasEdge(edge.key) && world.hasNode(edge.from) && world.hasNode(edge.to));
  for (const { key, from, to, type } of edges) world.addEdgeWithKey(key, from, to, { key, type });
  placeNewcomers(
    world,
    nodes.map((node) => String(node.key)),
  );
  if (awaited !== undefined) selectWhenKnown(awaited);
  version.value++;
}

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export const sortedNodes = computed<NodeData[]>(() => {
  void version.value;
  return world.mapNodes((_, node) => node).sort((a, b) => byName(a.name, b.name));
});

function countTypes(types: string[]): [type: string, count: number][] {
  const counts = new Map<string, number>();
  for (const type of types) counts.set(type, (counts.get(type) ?? 0) + 1);
  return [...counts].sort(([a], [b]) => byName(a, b));
}

export const nodeTypes = computed(() => countTypes(sortedNodes.value.map((node) => node.type)));

export const edgeTypes = computed(() => {
  void version.value;
  return countTypes(world.mapEdges((_, edge) => edge.type));
});

/** Tells whether a node has every word of the search in its name or type. */
export const matches = computed<(node: NodeData) => boolean>(() => {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  return (node) => words.every((word) => node.name.toLowerCase().includes(word) || node.type.toLowerCase().includes(word));
});
