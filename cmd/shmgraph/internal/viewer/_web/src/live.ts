// The loop that takes hints from the server, and the means by which each part of the page follows them.
import { batch, signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { type Edit, get, type Hint, messageOf, Refusal, request, type Status, type Structure } from "./api";
import { applyStructure, selected, world } from "./world";

export const connection = signal<"connecting" | "live" | "lost" | "refused">("connecting");
/** Names the server's run. Keys mean nothing in another. */
export const run = signal("");
export const status = signal<Status | undefined>(undefined);
/** The graph's time, at a pace that people can read. */
export const clock = signal(0);
/** The keys that hints have lately named. */
export const active = signal<ReadonlySet<number>>(new Set());

/** A new node costs the page time in proportion to the graph, so a larger graph takes its news less often. */
const nodesPerSecond = 5000;

const listeners = new Set<(hint: Hint) => void>();
const lastChanged = new Map<number, number>();
let clockOffset = 0;

export function now(): number {
  return performance.now() / 1000 + clockOffset;
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export function touches(hint: Hint, key: number): boolean {
  return hint.more || hint.changed.includes(key);
}

export interface Follower {
  reload: () => void;
  stop: () => void;
}

/**
 * Calls load now, and again after each hint that is stale for it, until it is stopped. One call runs at a time,
 * at most one a period, and a slow one is followed by as long a rest: a slow page skips states, and queues none.
 */
export function follow(
  isStale: (hint: Hint) => boolean,
  period: number,
  load: (stopped: () => boolean) => Promise<void>,
): Follower {
  let [stale, busy, stopped] = [true, false, false];
  const work = async (): Promise<void> => {
    if (busy) return;
    busy = true;
    while (stale && !stopped) {
      stale = false;
      const start = performance.now();
      try {
        await load(() => stopped);
      } catch {
        stale = true; // the next hint tries again
        break;
      }
      const took = performance.now() - start;
      await sleep(Math.max(period - took, took));
    }
    busy = false;
  };
  const listen = (hint: Hint): void => {
    stale ||= isStale(hint);
    void work();
  };
  listeners.add(listen);
  void work();
  return {
    reload: () => {
      stale = true;
      void work();
    },
    stop: () => {
      stopped = true;
      listeners.delete(listen);
    },
  };
}

/** Keeps what load returns up to date, for as long as the component lives. */
export function useLive<Value>(
  isStale: (hint: Hint) => boolean,
  period: number,
  load: () => Promise<Value>,
): { value?: Value; error?: string } {
  const [state, setState] = useState<{ value?: Value; error?: string }>({});
  useEffect(
    () =>
      follow(isStale, period, async () => {
        try {
          setState({ value: await load() });
        } catch (error) {
          if (!(error instanceof Refusal) || error.status === 401) throw error;
          setState({ error: messageOf(error) });
        }
      }).stop,
    [],
  );
  return state;
}

/** Returns a test that passes a hint once a second, for what changes with time alone. */
export function eachSecond(): (hint: Hint) => boolean {
  let last = 0;
  return (hint) => {
    const due = Math.abs(hint.time - last) >= 0.95;
    if (due) last = hint.time;
    return due;
  };
}

export async function edit(change: Edit): Promise<void> {
  await request("edit", {}, { ...change, run: run.peek() });
}

async function takeHints(): Promise<never> {
  let [tick, structure, restUntil] = [0, 0, 0];
  for (;;) {
    while (document.hidden)
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    try {
      const hint = await get<Hint>("hint", { after: tick });
      const restarted = hint.run !== run.peek();
      clockOffset = hint.time - performance.now() / 1000;
      if (restarted || (hint.structure !== structure && hint.time >= restUntil)) {
        const reply = await get<Structure>("structure", { since: restarted ? 0 : structure });
        batch(() => {
          applyStructure(reply, restarted);
          run.value = hint.run;
        });
        structure = reply.version;
        restUntil = hint.time + world.order / nodesPerSecond;
      }
      tick = hint.tick;
      connection.value = "live";
      for (const key of hint.changed) lastChanged.set(key, hint.time);
      for (const listen of listeners) listen(hint);
    } catch (error) {
      connection.value = error instanceof Refusal && error.status === 401 ? "refused" : "lost";
      if (connection.value === "refused") selected.value = undefined;
      await sleep(500);
    }
  }
}

function keepTime(): void {
  if (connection.peek() !== "live") return;
  clock.value = now();
  for (const [key, time] of lastChanged) if (clock.value - time > 1.5) lastChanged.delete(key);
  const shown = active.peek();
  if (shown.size !== lastChanged.size || [...shown].some((key) => !lastChanged.has(key)))
    active.value = new Set(lastChanged.keys());
}

export function connect(): void {
  void takeHints();
  setInterval(keepTime, 250);
  follow(eachSecond(), 500, async () => {
    status.value = await get<Status>("status");
  });
}
