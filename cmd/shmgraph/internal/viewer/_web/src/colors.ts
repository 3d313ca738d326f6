const palette = [
  "#5eb1ff",
  "#ffb454",
  "#5fd6a0",
  "#ff7a90",
  "#b695ff",
  "#f2e069",
  "#4fd8e0",
  "#ff9bdc",
  "#a5d65f",
  "#e08a5c",
  "#8f9fff",
  "#c9b79c",
  "#3fae8c",
  "#d56bd9",
  "#a9d8ff",
  "#e05c5c",
];

const assigned = new Map<string, string>();

/** A type keeps its colour from graph to graph, unless another type has taken that first. */
export function colorOfType(type: string): string {
  let color = assigned.get(type);
  if (color === undefined) {
    const hash = [...type].reduce((sum, char) => (sum * 31 + char.charCodeAt(0)) >>> 0, 7);
    const choices = palette.map((_, i) => palette[(hash + i) % palette.length]!);
    const taken = new Set(assigned.size < palette.length ? assigned.values() : []);
    color = choices.find((choice) => !taken.has(choice))!;
    assigned.set(type, color);
  }
  return color;
}

/** What canvases share with style/base.css. */
export const theme = {
  background: "#0f131a",
  line: "#262e3d",
  edge: "#56637a",
  text: "#dce3ee",
  faint: "#8c98ad",
  accent: "#5eb1ff",
  live: "#5fd6a0",
  font: "system-ui, sans-serif",
};
