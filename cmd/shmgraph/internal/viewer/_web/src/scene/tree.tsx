import { computed, signal } from "@preact/signals";
import type { VNode } from "preact";
import { duration, hertz } from "../format";

import { Dot, Rows } from "../widgets";
import { matches, selected } from "../world";
import { checked, type Frame, frames, moves, placements, unit, useScene } from "./frames";
import { UnitChoice } from "./view";

const deepestIndent = 24;

const folded = signal<ReadonlySet<number>>(new Set());

/** The frames that match the search, with their ancestors, less what is folded away. */
const shown = computed<Frame[]>(() => {
  const all = frames.value;
  const wanted = all.map((frame) => matches.value(frame.node));
  for (let i = all.length - 1; i >= 0; i--) if (wanted[i] && all[i]!.parent >= 0) wanted[all[i]!.parent] = true;
  all.forEach(({ parent }, i) => (wanted[i] &&= parent < 0 || (wanted[parent]! && !folded.value.has(all[parent]!.node.key))));
  return all.filter((_, i) => wanted[i]);
});

function Guides({ frame }: { frame: Frame }): VNode {
  const kinds: string[] = [];
  for (let at = frame; at.parent >= 0 && kinds.length < deepestIndent; at = frames.value[at.parent]!) {
    kinds.unshift(at === frame ? (at.last ? "branch last" : "branch") : at.last ? "" : "through");
  }
  return (
    <>
      {kinds.map((kind, i) => (
        <span key={i} class={`guide ${kind}`} />
      ))}
    </>
  );
}

function fixed(value: number, digits: number): string {
  return value.toFixed(digits).replace(/^-(?=[0.]*$)/, "");
}

function FrameRow({ frame }: { frame: Frame }): VNode {
  void moves.value;
  const { key, name, color } = frame.node;
  const placement = placements.get(key);
  const problem = placement && frame.parent < 0 ? "its RT edges form a cycle" : placement?.problem;
  const fold = (): void => {
    const next = new Set(folded.value);
    if (!next.delete(key)) next.add(key);
    folded.value = next;
  };
  const numbers = placement && [
    ...placement.translation.map((x) => fixed(x, unit.value === "m" ? 3 : 1)),
    ...placement.rotation.map((a) => fixed(a, 3)),
  ];
  const moving = placement && checked.value - placement.written < 1 + 3 / placement.rate;
  return (
    <div class="row frame" role="row" aria-current={selected.value === key || (placement && selected.value === placement.edge)}>
      <span class="branches">
        <Guides frame={frame} />
        <button class="link" title={name} onClick={() => (selected.value = key)}>
          <Dot color={color} />
          <span class="clipped">{name}</span>
        </button>
        <button class="quiet" hidden={frame.children === 0} aria-expanded={!folded.value.has(key)} onClick={fold}>
          {folded.value.has(key) ? `+ ${frame.children}` : "−"}
        </button>
      </span>
      {placement && (
        <button class="pose" title={problem ?? "Inspect the RT edge"} onClick={() => (selected.value = placement.edge)}>
          {problem ? (
            <span class="problem clipped">{problem}</span>
          ) : (
            <>
              {numbers!.map((number, i) => (
                <code key={i} class={Number(number) === 0 ? "zero" : ""}>
                  {number}
                </code>
              ))}
              <span class="rate">{moving && hertz(placement.rate)}</span>
              <span class="faint">{duration(checked.value - placement.written)}</span>
            </>
          )}
        </button>
      )}
    </div>
  );
}

export function TreeView(): VNode {
  useScene(100);
  return (
    <section class="pane tree" aria-label="RT tree">
      <div class="row frame heading">
        <span class="branches">
          Frame, and its pose in its parent <UnitChoice />
        </span>
        <span class="pose">
          {[..."xyz"]
            .map((axis) => `${axis} (${unit.value})`)
            .concat("rx (rad)", "ry (rad)", "rz (rad)", "Rate", "Age")
            .map((title) => (
              <span key={title}>{title}</span>
            ))}
        </span>
      </div>
      <Rows items={shown.value} row={(frame) => <FrameRow key={frame.node.key} frame={frame} />} />
      {frames.value.length === 0 && <p class="empty">The graph has no RT edges.</p>}
    </section>
  );
}
