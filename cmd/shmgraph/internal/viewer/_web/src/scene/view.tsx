import type { Signal } from "@preact/signals";
import type { VNode } from "preact";
import { Canvas, Toggle } from "../widgets";
import { up, upChoice } from "./bodies";
import { frames, unit, unitChoice, useScene } from "./frames";
import { fits, layers, Stage } from "./stage";

function Choice<Value extends string>(props: {
  label: string;
  choice: Signal<Value | "auto">;
  now: Value;
  names: Record<Value, string>;
}): VNode {
  const { label, choice, now, names } = props;
  return (
    <select
      aria-label={label}
      title={label}
      value={choice.value}
      onChange={(event) => (choice.value = event.currentTarget.value as Value)}
    >
      <option value="auto">{choice.value === "auto" ? `${names[now]} (auto)` : "auto"}</option>
      {Object.entries<string>(names).map(([value, name]) => (
        <option key={value} value={value}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function UnitChoice(): VNode {
  return <Choice label="The graph's unit of length" choice={unitChoice} now={unit.value} names={{ mm: "mm", m: "m" }} />;
}

export function SceneView({ fromAbove = false }: { fromAbove?: boolean }): VNode {
  useScene(33);
  const mount = (container: HTMLElement): (() => void) => {
    const stage = new Stage(container, fromAbove);
    return () => stage.dispose();
  };
  return (
    <Canvas
      mount={mount}
      label={fromAbove ? "Scene from above" : "Scene in 3D"}
      empty={frames.value.length === 0 && "The graph has no RT edges, and so no scene."}
    >
      <button onClick={() => fits.value++}>Fit</button>
      <span class="joined">
        <Toggle value={layers.axes}>Axes</Toggle>
        <Toggle value={layers.names}>Names</Toggle>
        <Toggle value={layers.boxes}>Boxes</Toggle>
        <Toggle value={layers.scans}>Scans</Toggle>
        <Toggle value={layers.clouds}>Clouds</Toggle>
      </span>
      <UnitChoice />
      <Choice label="The axis that points up" choice={upChoice} now={up.value} names={{ z: "Z up", y: "Y up" }} />
    </Canvas>
  );
}
