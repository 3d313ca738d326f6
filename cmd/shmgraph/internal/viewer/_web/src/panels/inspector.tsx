import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Attribute, get, type Inspection } from "../api";
import { bytes, duration, hertz } from "../format";
import { eachSecond, touches, useLive } from "../live";
import { Dot } from "../widgets";
import { byName, type EdgeData, nodeOf, selected, titleOf, version, world } from "../world";
import { addAttribute, addEdge, deleteItem, editAttribute, writable } from "./edits";
import { Picture } from "./picture";
import { addPlot } from "./plots";

/** Rows are added so many at a time. */
const page = 100;

function Paged<Item>({ items, row }: { items: Item[]; row: (item: Item) => VNode }): VNode {
  const [shown, setShown] = useState(page);
  return (
    <>
      {items.slice(0, shown).map(row)}
      {items.length > shown && (
        <button class="quiet" onClick={() => setShown(shown + page)}>
          Show more ({items.length - shown} left)
        </button>
      )}
    </>
  );
}

function AttributeRow({ item, attr, lossy }: { item: number; attr: Attribute; lossy: boolean }): VNode {
  const isList = ["bytes", "float32s", "uint64s"].includes(attr.type);
  const plottable = attr.type !== "string" && !attr.picture && (!isList || attr.length > 0);
  return (
    <div class="attribute" role="group" aria-label={attr.name}>
      <div class="line pair">
        <span class="name">{attr.name}</span>
        <code class="value">{attr.picture ? bytes(attr.size) : attr.preview}</code>
      </div>
      <div class="line faint small">
        <span class="kind">{isList ? `${attr.type} × ${attr.length.toLocaleString("en")}` : attr.type}</span>
        <span class="clipped author">{attr.author}</span>
        {attr.rate > 0 && (
          <span class="rate" title={lossy ? "The writers outrun the viewer, which misses some writes" : undefined}>
            {lossy && "≥ "}
            {hertz(attr.rate)}
          </span>
        )}
        <span class="age" title="Since the last write">
          {duration(attr.age)}
        </span>
        <span class="actions">
          <button class="quiet" hidden={!plottable} onClick={() => addPlot(item, attr)}>
            Plot
          </button>
          <button class="quiet" hidden={!writable.value} onClick={() => void editAttribute(item, attr)}>
            Edit
          </button>
        </span>
      </div>
    </div>
  );
}

function NodeLink({ item }: { item: number }): VNode {
  const node = nodeOf(item)!;
  return (
    <button class="link" onClick={() => (selected.value = item)}>
      <Dot color={node.color} />
      <span class="clipped">{node.name}</span>
    </button>
  );
}

function edgesOf(item: number): (EdgeData & { leaves: boolean; other: number })[] {
  return (world.hasNode(item) ? world.edges(item) : [])
    .map((edge) => ({
      ...world.getEdgeAttributes(edge),
      leaves: world.source(edge) === String(item),
      other: Number(world.opposite(item, edge)),
    }))
    .sort((a, b) => Number(a.leaves) - Number(b.leaves) || byName(a.type, b.type) || a.key - b.key);
}

function Edges({ item }: { item: number }): VNode {
  const edges = useMemo(() => edgesOf(item), [version.value]);
  return (
    <section aria-label="Edges">
      <h2>
        Edges
        <button class="quiet" hidden={!writable.value} onClick={() => addEdge(item)}>
          Add edge
        </button>
      </h2>
      <Paged
        items={edges}
        row={({ key, type, leaves, other }) => (
          <div key={key} class="line edge">
            <button class="chip" title="Inspect the edge" onClick={() => (selected.value = key)}>
              <span class="clipped">{type}</span>
            </button>
            <span class="faint">{leaves ? "to" : "from"}</span>
            <NodeLink item={other} />
          </div>
        )}
      />
    </section>
  );
}

export function Inspector({ item }: { item: number }): VNode {
  void version.value;
  const [due] = useState(eachSecond);
  const [title] = useState(() => titleOf(item));
  const { value, error } = useLive(
    (hint) => due(hint) || touches(hint, item),
    100,
    () => get<Inspection>("object", { key: item }),
  );
  const node = nodeOf(item);
  const exists = node !== undefined || world.hasEdge(item);
  return (
    <aside class="inspector" aria-label="Inspector">
      <div class="line">
        {node && <Dot color={node.color} />}
        <h3>{title}</h3>
        <button class="quiet" aria-label="Close" onClick={() => (selected.value = undefined)}>
          ×
        </button>
      </div>
      {!exists && <p role="alert">This has been deleted.</p>}
      {exists && (
        <>
          <div class="line faint">
            <span class="summary">
              {node ? node.type : `${world.getEdgeAttribute(item, "type")} edge`}
              {value?.id && ` · id ${value.id}`}
              {value?.owner && ` · owned by ${value.owner}`}
            </span>
            <button class="quiet danger" hidden={!writable.value} onClick={() => deleteItem(item)}>
              Delete
            </button>
          </div>
          {!node && (
            <div class="line edge">
              <NodeLink item={Number(world.source(item))} /> <span class="faint">to</span>{" "}
              <NodeLink item={Number(world.target(item))} />
            </div>
          )}
          {error && <p role="alert">{error}</p>}
          {value?.attrs
            .filter((attr) => attr.picture)
            .reverse()
            .slice(0, 8)
            .map((attr) => (
              <Picture key={attr.name} item={item} attr={attr} />
            ))}
          <section aria-label="Attributes">
            <h2>
              Attributes
              <button class="quiet" hidden={!writable.value} onClick={() => addAttribute(item)}>
                Add attribute
              </button>
            </h2>
            {value && (
              <Paged
                items={value.attrs}
                row={(attr) => <AttributeRow key={attr.name} item={item} attr={attr} lossy={value.lossy} />}
              />
            )}
          </section>
          {node && <Edges item={item} />}
        </>
      )}
    </aside>
  );
}
