import type { Signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./api";
import { duration } from "./format";
import { clock, now } from "./live";

export function Dot({ color }: { color: string }): VNode {
  return <span class="dot" style={{ background: color }} />;
}

export function Age({ since }: { since: number }): VNode {
  void clock.value;
  return <>{duration(now() - since)}</>;
}

export function Toggle(props: { value: Signal<boolean>; title?: string; children: ComponentChildren }): VNode {
  return (
    <button aria-pressed={props.value.value} title={props.title} onClick={() => (props.value.value = !props.value.value)}>
      {props.children}
    </button>
  );
}

interface CanvasProps {
  /** Starts drawing in a container, and returns how to stop. */
  mount: (container: HTMLElement) => () => void;
  label: string;
  empty: string | false;
  children: ComponentChildren;
}

/** A drawing with a row of tools over it. */
export function Canvas({ mount, label, empty, children }: CanvasProps): VNode {
  const container = useRef<HTMLDivElement>(null);
  const [failure, setFailure] = useState("");
  useEffect(() => {
    try {
      return mount(container.current!);
    } catch (error) {
      setFailure(`This view needs WebGL 2: ${messageOf(error)}`);
    }
  }, []);
  return (
    <section class="pane" aria-label={label}>
      <div class="canvas" ref={container} />
      <div class="tools">{children}</div>
      {(failure || empty) && <p class="empty">{failure || empty}</p>}
    </section>
  );
}

const rowHeight = 26;

/** A list that has only its visible rows in the document. */
export function Rows<Item>({ items, row }: { items: Item[]; row: (item: Item) => VNode }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  useLayoutEffect(() => setTop(box.current!.scrollTop), [items.length]);
  const first = Math.max(0, Math.floor(top / rowHeight) - 4);
  return (
    <div class="rows" ref={box} onScroll={(event) => setTop(event.currentTarget.scrollTop)}>
      <div style={{ height: `${items.length * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}>
        {items.slice(first, first + Math.ceil(Math.max(screen.height, innerHeight) / rowHeight) + 8).map(row)}
      </div>
    </div>
  );
}
