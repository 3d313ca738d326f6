export function count(n: number, noun: string): string {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

function scaled(value: number, base: number, units: string[]): string {
  let i = 0;
  for (; value >= base && i < units.length - 1; i++) value /= base;
  return `${value < 9.95 && !Number.isInteger(value) ? value.toFixed(1) : value.toFixed(0)}${units[i]}`;
}

export function bytes(size: number): string {
  return scaled(size, 1024, [" B", " KiB", " MiB", " GiB"]);
}

export function hertz(rate: number): string {
  return rate === 0 ? "" : scaled(rate, 1000, [" Hz", " kHz", " MHz"]);
}

export function amount(n: number): string {
  return scaled(n, 1000, ["", "k", "M"]);
}

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.max(0, seconds * 1000).toFixed(0)} ms`;
  return seconds < 60 ? scaled(seconds, 60, [" s"]) : scaled(seconds / 60, 60, [" min", " h"]);
}

/** Cuts the middle, since names often differ only at their ends. */
export function shorten(text: string, most: number): string {
  const chars = [...text];
  const half = Math.floor(most / 2);
  return chars.length <= most ? text : [...chars.slice(0, half - 1), "…", ...chars.slice(-half)].join("");
}
