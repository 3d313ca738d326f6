// The server's replies, and the calls that fetch them. Times are seconds on the graph's clock.

export type Triple = [number, number, number];

export interface Hint {
  run: string;
  tick: number;
  time: number;
  structure: number;
  scene: number;
  changed: number[];
  more: boolean;
}

export interface Structure {
  version: number;
  whole: boolean;
  nodes: { key: number; name: string; type: string }[];
  edges: { key: number; from: number; to: number; type: string }[];
  deleted: number[];
}

export interface Attribute {
  name: string;
  type: string;
  size: number;
  length: number;
  preview: string;
  picture: boolean;
  author: string;
  age: number;
  rate: number;
}

export interface Inspection {
  id?: string;
  owner?: string;
  attrs: Attribute[];
  lossy: boolean;
}

export interface Sample {
  values: (number | null)[];
  written: number;
}

export interface Placement {
  key: number;
  parent: number;
  edge: number;
  translation: Triple;
  rotation: Triple;
  quaternion: [number, number, number, number];
  written: number;
  rate: number;
  problem?: string;
}

export type FigureName = "scan" | "lidar" | "cloud" | "path" | "outline" | "depth";

export interface Shape {
  key: number;
  box?: Triple;
  inMetres?: boolean;
  color?: string;
  frustum?: [number, number];
  figures?: FigureName[];
}

export interface Scene {
  version: number;
  rest: number;
  placements: Placement[];
  shapes: Shape[];
}

export interface Agent {
  id: number;
  name: string;
  pid: number;
  joined: number;
  left?: number;
  paused?: boolean;
  cpu?: number;
  memory?: number;
  rate: number;
}

export interface Peer {
  host: string;
  connected: boolean;
  inStep: boolean;
  pending: number;
  lag: number;
  silence: number;
  error: string;
}

export interface Status {
  graph: string;
  path: string;
  strategy: string;
  readOnly: boolean;
  usedBytes: number;
  fileBytes: number;
  maxBytes: number;
  rate: number;
  agents: Agent[];
  syncing: boolean;
  peers: Peer[];
  conflicts: number;
}

export interface Side {
  host: string;
  author: number;
  type?: string;
  more: number;
  values: { name: string; preview: string }[];
  read: string[];
}

export interface Conflict {
  id: string;
  kind: string;
  name: string;
  to?: string;
  type: string;
  lost: Side;
  shown: Side[];
}

export interface Edit {
  op: "set" | "unset" | "addNode" | "addEdge" | "delete" | "keepShown" | "takeLost";
  key?: number;
  name?: string;
  type?: string;
  value?: string;
}

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** A connection that has died silently, as a tunnel's can, is given up after so many milliseconds. */
const patience = 20_000;

export type Query = Record<string, string | number>;

export function fragment(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1));
}

export async function request(path: string, query: Query = {}, body?: object): Promise<Response> {
  const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  const response = await fetch(`api/${path}?${search}`, {
    headers: { Authorization: `Bearer ${encodeURI(fragment().get("token") ?? "")}` },
    signal: AbortSignal.timeout(patience),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

export async function get<Reply>(path: string, query?: Query): Promise<Reply> {
  return (await (await request(path, query)).json()) as Reply;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
