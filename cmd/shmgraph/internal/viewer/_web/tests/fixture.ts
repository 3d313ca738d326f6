import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { agents, command, root } from "./build";

export const kitchen = join(root, "cmd/shmgraph/testdata/kitchen.json");

export async function stop(child: ChildProcess, signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, "exit");
}

/** A directory of graphs, the real programs that work on it, and a page. */
export class Robot {
  readonly dir = mkdtempSync(join(tmpdir(), "shmgraph-viewer-"));
  readonly env = {
    ...process.env,
    SHMGRAPH_DIR: this.dir,
    SHMGRAPH_NAME: "test",
    SHMGRAPH_STRATEGY: "lww",
    DISPLAY: "",
    WAYLAND_DISPLAY: "",
  };
  private readonly children: ChildProcess[] = [];

  constructor(private readonly page: Page) {}

  shmgraph(...args: string[]): string {
    return execFileSync(command, args, { env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  private async start(program: string, args: string[], env = {}): Promise<{ child: ChildProcess; line: string }> {
    const child = spawn(program, args, { env: { ...this.env, ...env }, stdio: ["pipe", "pipe", "inherit"] });
    this.children.push(child);
    for await (const line of createInterface(child.stdout)) return { child, line };
    throw new Error(`${program} ended without a word`);
  }

  async agent(role: string): Promise<ChildProcess> {
    return (await this.start(agents, [], { SHMGRAPH_TEST_ROLE: role })).child;
  }

  async serve(...args: string[]): Promise<{ child: ChildProcess; url: URL }> {
    const { child, line } = await this.start(command, ["--listen", "127.0.0.1:0", "--json", ...args]);
    return { child, url: new URL((JSON.parse(line) as { url: string }).url) };
  }

  async view(...flags: string[]): Promise<{ child: ChildProcess; url: URL }> {
    const served = await this.serve("view", ...flags);
    await this.page.goto(served.url.href);
    await expect(this.page.getByRole("status")).toHaveText("Live");
    return served;
  }

  async close(): Promise<void> {
    for (const child of this.children) await stop(child);
    rmSync(this.dir, { recursive: true });
  }
}

/** Every test also fails on an exception, a breach of the content policy, or a request to another server. */
export const test = base.extend<{ robot: Robot }>({
  robot: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("console", (message) => void (message.text().includes("Content Security Policy") && faults.push(message.text())));
    page.on("request", (request) => void (request.url().startsWith("http://127.0.0.1:") || faults.push(request.url())));
    const robot = new Robot(page);
    await use(robot);
    await page.close();
    await robot.close();
    expect(faults).toEqual([]);
  },
});

export function region(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

export function attribute(page: Page, name: string): Locator {
  return page.getByRole("group", { name, exact: true });
}

export async function press(within: Page | Locator, name: string): Promise<void> {
  await within.getByRole("button", { name, exact: true }).click();
}

export async function select(page: Page, name: string): Promise<void> {
  await page.getByLabel("Search").fill(name);
  await region(page, "Nodes").getByTitle(name, { exact: true }).click();
  await page.getByLabel("Search").clear();
}

/** Fills in the open dialog, and presses one of its buttons. */
export async function answer(page: Page, button: string, fields: Record<string, string> = {}): Promise<void> {
  for (const [label, value] of Object.entries(fields)) await page.getByRole("dialog").getByLabel(label).first().fill(value);
  await press(page.getByRole("dialog"), button);
}

export interface Patch {
  pixels: number;
  /** Its middle and its width, in pixels. */
  x: number;
  y: number;
  width: number;
}

/** Finds the pixels of an element, as the user sees it, that are close to a colour. */
export async function patchOf(element: Locator, color: number[], tolerance = 12): Promise<Patch> {
  return element.page().evaluate(
    async ([png, color, tolerance]) => {
      const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (char) => char.charCodeAt(0))]));
      const pen = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d")!;
      pen.drawImage(bitmap, 0, 0);
      const { data, width } = pen.getImageData(0, 0, bitmap.width, bitmap.height);
      let [pixels, x, y, left, right] = [0, 0, 0, Infinity, 0];
      for (let i = 0; i < data.length / 4; i++) {
        if (color.some((level, channel) => Math.abs(level - data[4 * i + channel]!) > tolerance)) continue;
        [pixels, x, y] = [pixels + 1, x + (i % width), y + Math.floor(i / width)];
        [left, right] = [Math.min(left, i % width), Math.max(right, i % width)];
      }
      return { pixels, x: x / pixels, y: y / pixels, width: right - left + 1 };
    },
    [(await element.screenshot()).toString("base64"), color, tolerance] as const,
  );
}

/** The colour that the page has given a type of node. */
export async function colorOf(page: Page, type: string): Promise<number[]> {
  const dot = region(page, "Node types").getByRole("button", { name: type }).locator(".dot");
  return (await dot.evaluate((element) => getComputedStyle(element).backgroundColor)).match(/\d+/g)!.map(Number);
}
