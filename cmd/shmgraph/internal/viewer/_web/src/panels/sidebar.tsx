import { computed, type Signal } from "@preact/signals";
import type { VNode } from "preact";
import { colorOfType } from "../colors";
import { count } from "../format";
import { active } from "../live";
import { Dot, Rows } from "../widgets";
import {
  edgeTypes,
  hiddenEdgeTypes,
  hiddenNodeTypes,
  matches,
  type NodeData,
  nodeTypes,
  search,
  selected,
  sortedNodes,
} from "../world";
import { addNode, writable } from "./edits";

const mostChips = 200;

const listed = computed(() => sortedNodes.value.filter((node) => !hiddenNodeTypes.value.has(node.type) && matches.value(node)));

interface ChipsProps {
  title: string;
  types: [string, number][];
  hidden: Signal<ReadonlySet<string>>;
  colored?: boolean;
}

function Chips({ title, types, hidden, colored }: ChipsProps): VNode {
  const toggle = (type: string): void => {
    const next = new Set(hidden.value);
    if (!next.delete(type)) next.add(type);
    hidden.value = next;
  };
  const allShown = hidden.value.size === 0;
  return (
    <section aria-label={title} hidden={types.length === 0}>
      <h2>
        {title}
        <button class="quiet" onClick={() => (hidden.value = new Set(allShown ? types.map(([type]) => type) : []))}>
          {allShown ? "Hide all" : "Show all"}
        </button>
      </h2>
      <div class="chips">
        {types.slice(0, mostChips).map(([type, n]) => (
          <button key={type} class="chip" aria-pressed={!hidden.value.has(type)} onClick={() => toggle(type)}>
            {colored && <Dot color={colorOfType(type)} />}
            <span class="clipped">{type}</span> <span class="faint">{n}</span>
          </button>
        ))}
        {types.length > mostChips && <span class="faint">and {types.length - mostChips} more</span>}
      </div>
    </section>
  );
}

function NodeRow({ node }: { node: NodeData }): VNode {
  return (
    <button class="row" aria-current={selected.value === node.key} title={node.name} onClick={() => (selected.value = node.key)}>
      <span class={active.value.has(node.key) ? "dot changing" : "dot"} style={{ background: node.color }} />
      <span class="clipped name">{node.name}</span>
      <span class="clipped faint type">{node.type}</span>
    </button>
  );
}

export function Sidebar(): VNode {
  return (
    <aside class="sidebar">
      <input
        type="search"
        placeholder="Search names and types"
        aria-label="Search"
        value={search.value}
        onInput={(event) => (search.value = event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && (selected.value = listed.value[0]?.key)}
      />
      <Chips title="Node types" types={nodeTypes.value} hidden={hiddenNodeTypes} colored />
      <Chips title="Edge types" types={edgeTypes.value} hidden={hiddenEdgeTypes} />
      <section class="nodes" aria-label="Nodes">
        <h2>
          {count(listed.value.length, "node")}
          <button class="quiet" hidden={!writable.value} onClick={addNode}>
            Add node
          </button>
        </h2>
        <Rows items={listed.value} row={(node) => <NodeRow key={node.key} node={node} />} />
      </section>
    </aside>
  );
}
