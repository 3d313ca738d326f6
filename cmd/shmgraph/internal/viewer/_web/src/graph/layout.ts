// A worker that lays a graph out by forces. The same job always gives the same places.
import { forceCollide, forceLink, forceManyBody, forceSimulation, forceX, forceY } from "d3-force";

export interface LayoutJob {
  spacing: number;
  nodes: { x: number; y: number }[];
  links: { source: number; target: number }[];
}

/** Steps times nodes: a few seconds of work. */
const budget = 500_000;

/** Lays the longest direction across, and stretches it: screens and names are wider than they are tall. */
function widen(nodes: LayoutJob["nodes"]): LayoutJob["nodes"] {
  const sum = (term: (x: number, y: number) => number): number => nodes.reduce((total, { x, y }) => total + term(x, y), 0);
  const angle =
    Math.atan2(
      sum((x, y) => 2 * x * y),
      sum((x, y) => x * x - y * y),
    ) / 2;
  const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
  return nodes.map(({ x, y }) => ({ x: 1.4 * (x * cos + y * sin), y: y * cos - x * sin }));
}

onmessage = ({ data: { spacing, nodes, links } }: MessageEvent<LayoutJob>) => {
  const steps = Math.ceil(Math.min(400, Math.max(5, budget / nodes.length)));
  const small = nodes.length <= 1000;
  // The links of a hub are longer, so that its neighbours have room for their names.
  const degrees = new Uint32Array(nodes.length);
  for (const { source, target } of links) for (const end of [source, target]) degrees[end]!++;
  const lengths = links.map(
    ({ source, target }) => spacing * (0.6 + 0.45 * Math.sqrt(Math.max(degrees[source]!, degrees[target]!))),
  );
  const simulation = forceSimulation(nodes)
    .stop()
    .alphaDecay(1 - 0.002 ** (1 / steps))
    .force(
      "links",
      forceLink(links).distance((_, i) => lengths[i]!),
    )
    .force(
      "repel",
      forceManyBody()
        .strength(-8 * spacing)
        .theta(small ? 0.9 : 1.5),
    )
    .force("x", forceX().strength(0.08))
    .force("y", forceY().strength(0.08));
  if (small) simulation.force("apart", forceCollide(0.75 * spacing));
  simulation.tick(steps);
  postMessage(widen(nodes));
};
