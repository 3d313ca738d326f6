import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { type Attribute, get, Refusal, type Sample } from "../api";
import { theme } from "../colors";
import { connection, follow, now, run, touches } from "../live";
import { identityOf, keyOf, titleOf, version } from "../world";
import { question } from "./dialog";

interface Plot {
  /** Of the node or edge, so that the plot goes on if that is made again. */
  identity: string;
  attr: string;
  indexes: number[];
  title: string;
}

const seconds = 30;
const mostPlots = 4;
/** A list of up to so many elements is plotted whole. */
const mostLines = 6;
const strokes = ["#5eb1ff", "#ffb454", "#5fd6a0", "#ff7a90", "#b695ff", "#f2e069"];

const plots = signal<Plot[]>([]);

export function addPlot(key: number, attr: Attribute): void {
  const add = (indexes: number[], suffix = ""): void => {
    const plot = { identity: identityOf(key), attr: attr.name, indexes, title: `${titleOf(key)}: ${attr.name}${suffix}` };
    plots.value = [...plots.value.filter((other) => other.title !== plot.title), plot].slice(-mostPlots);
  };
  if (attr.length <= mostLines) return add([...Array(Math.max(1, attr.length)).keys()]);
  question.value = {
    title: `Plot an element of ${attr.name}`,
    fields: [{ name: "value", label: `Index, from 0 to ${attr.length - 1}`, initial: "0" }],
    actions: [
      {
        label: "Plot",
        act: ({ value = "" }) =>
          /^\d+$/.test(value) && Number(value) < attr.length
            ? Promise.resolve(add([Number(value)], `[${value}]`))
            : Promise.reject(new Error("The list has no such element.")),
      },
    ],
  };
}

function newChart(container: HTMLElement, lines: number): uPlot {
  const axis: uPlot.Axis = {
    stroke: theme.faint,
    font: `11px ${theme.font}`,
    grid: { stroke: theme.line, width: 1 },
    ticks: { show: false },
  };
  const paths = uPlot.paths.stepped!({ align: 1 });
  return new uPlot(
    {
      width: container.clientWidth,
      height: container.clientHeight,
      padding: [8, 14, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: [-seconds, 0] } },
      axes: [
        { ...axis, size: 24, gap: 6, space: 90, values: (_, ticks) => ticks.map((tick) => `${tick} s`) },
        { ...axis, size: 54, space: 24, values: (_, ticks) => ticks.map(brief) },
      ],
      series: [{}, ...strokes.slice(0, lines).map((stroke) => ({ stroke, width: 1.5, paths, points: { show: false } }))],
    },
    [[]],
    container,
  );
}

function brief(value: number | null): string {
  if (value === null) return "–";
  return Math.abs(value) >= 1e7 ? value.toExponential(1) : String(Number.isInteger(value) ? value : Number(value.toPrecision(5)));
}

function Chart({ plot }: { plot: Plot }): VNode {
  const container = useRef<HTMLDivElement>(null);
  const samples = useRef<{ time: number; values: Sample["values"] }[]>([]).current;
  const [latest, setLatest] = useState<Sample["values"]>([]);
  const nothing = plot.indexes.map(() => null);
  const key = useMemo(() => keyOf(plot.identity), [version.value]);

  useEffect(() => {
    const record = (time: number, values: Sample["values"]): void => {
      if (time > (samples.at(-1)?.time ?? -Infinity)) samples.push({ time, values });
      while ((samples[1]?.time ?? Infinity) < now() - seconds) samples.shift();
    };
    if (key === undefined) return record(now(), nothing);
    return follow(
      (hint) => touches(hint, key),
      30,
      async () => {
        try {
          const sample = await get<Sample>("numbers", {
            key,
            attr: plot.attr,
            first: plot.indexes[0]!,
            count: plot.indexes.length,
          });
          record(samples.at(-1)?.values.some((value) => value !== null) ? sample.written : now(), sample.values);
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          record(now(), nothing);
        }
      },
    ).stop;
  }, [key, run.value]);

  useEffect(() => {
    const box = container.current!;
    const chart = newChart(box, plot.indexes.length);
    const resizes = new ResizeObserver(() => chart.setSize({ width: box.clientWidth, height: box.clientHeight }));
    resizes.observe(box);
    const timer = setInterval(() => {
      const last = samples.at(-1);
      if (!last || connection.peek() !== "live") return;
      const shown = [...samples, { ...last, time: Math.max(now(), last.time) }];
      chart.setData([
        shown.map(({ time }) => time - now()),
        ...plot.indexes.map((_, i) => shown.map(({ values }) => values[i] ?? null)),
      ]);
      setLatest(last.values);
    }, 100);
    return () => {
      clearInterval(timer);
      resizes.disconnect();
      chart.destroy();
    };
  }, []);

  return (
    <section class="plot" aria-label={`Plot of ${plot.title}`}>
      <div class="line">
        <span class="clipped name">{plot.title}</span>
        {latest.map((value, i) => (
          <code key={i} style={{ color: strokes[i] }}>
            {brief(value)}
          </code>
        ))}
        <button
          class="quiet"
          aria-label="Close the plot"
          onClick={() => (plots.value = plots.value.filter((other) => other !== plot))}
        >
          ×
        </button>
      </div>
      <div class="chart" ref={container} />
    </section>
  );
}

export function Plots(): VNode {
  return (
    <div class="plots">
      {plots.value.map((plot) => (
        <Chart key={plot.title} plot={plot} />
      ))}
    </div>
  );
}
