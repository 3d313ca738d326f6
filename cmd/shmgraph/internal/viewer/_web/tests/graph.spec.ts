import { expect } from "@playwright/test";
import { join } from "node:path";
import { answer, attribute, colorOf, kitchen, patchOf, press, region, select, stop, test } from "./fixture";

test("loads a graph, and shows another process's changes", async ({ page, robot }) => {
  robot.shmgraph("load", kitchen);
  await robot.view();
  await expect(region(page, "Nodes").locator(".name")).toHaveText(["base", "cup", "room", "root"]);
  await select(page, "base");
  robot.shmgraph("set", "base", "speed", "0.75");
  await expect(attribute(page, "speed").locator(".value")).toHaveText("0.75");

  robot.shmgraph("node", "add", "ada", "person");
  robot.shmgraph("edge", "add", "base", "ada", "follows");
  await expect(region(page, "Edges")).toContainText(/follows\s*to\s*ada/);
  robot.shmgraph("node", "rm", "base");
  await expect(page.getByRole("alert")).toHaveText("This has been deleted.");
  await expect(region(page, "Nodes").locator(".name")).toHaveText(["ada", "cup", "room", "root"]);
});

test("draws nodes that stay in place, and that can be clicked, searched for and hidden", async ({ page, robot }) => {
  robot.shmgraph("load", kitchen);
  await robot.view();
  await expect(page.getByRole("button", { name: "Arrange", exact: true })).toBeEnabled();
  const [drawing, color] = [region(page, "Graph"), await colorOf(page, "robot")];
  const area = async (): Promise<number> => (await patchOf(drawing, color)).pixels;
  await expect.poll(area).toBeGreaterThan(100);
  const before = await patchOf(drawing, color);

  for (const name of ["ada", "bob", "cy"]) {
    robot.shmgraph("node", "add", name, "person");
    robot.shmgraph("edge", "add", "room", name, "has");
  }
  await expect(region(page, "Nodes")).toContainText("7 nodes");
  await expect.poll(async () => (await patchOf(drawing, await colorOf(page, "person"))).pixels).toBeGreaterThan(100);
  const after = await patchOf(drawing, color);
  expect(Math.hypot(after.x - before.x, after.y - before.y)).toBeLessThan(1);

  await page.getByLabel("Search").fill("PERS");
  await expect(region(page, "Nodes").locator(".name")).toHaveText(["ada", "bob", "cy"]);
  await expect.poll(area).toBe(0);
  await page.getByLabel("Search").clear();
  await press(page, "robot 1");
  await expect(region(page, "Nodes")).toContainText("6 nodes");
  await expect.poll(area).toBe(0);
  await press(page, "robot 1");
  await expect.poll(area).toBeGreaterThan(100);
  await drawing.click({ position: after });
  await expect(page.getByLabel("Inspector").getByRole("heading", { level: 3 })).toHaveText("base");

  for (const name of ["System", "Graph"]) await page.getByRole("tab", { name }).click();
  await page.waitForTimeout(1000); // in which a camera that is led astray would leave
  await expect.poll(area).toBeGreaterThan(100);
});

test("edits values, nodes and edges", async ({ page, robot }) => {
  robot.shmgraph("load", kitchen);
  await robot.view();
  await select(page, "base");
  const before = robot.shmgraph("get", "base", "speed");
  await press(attribute(page, "speed"), "Edit");
  await expect(page.getByRole("dialog").getByLabel("Value")).toHaveValue(before);
  await answer(page, "Save", { Value: "fast" });
  await expect(page.getByRole("alert")).toContainText("fast");
  expect(robot.shmgraph("get", "base", "speed")).toBe(before);
  await answer(page, "Save", { Value: "-1.5" });
  await expect.poll(() => robot.shmgraph("get", "base", "speed")).toBe("-1.5");
  await expect(attribute(page, "speed")).toContainText("shmgraph view");

  await press(page, "Add node");
  await answer(page, "Add", { Name: "ada", Type: "person" });
  await expect(page.getByLabel("Inspector")).toContainText("person");
  await press(page, "Add attribute");
  await answer(page, "Add", { Name: "place", Value: "[1, 2.5]" });
  await expect(attribute(page, "place")).toContainText("float32s × 2");
  expect(robot.shmgraph("get", "ada", "place")).toBe("[1,2.5]");
  await press(attribute(page, "place"), "Edit");
  await answer(page, "Remove");
  await expect(attribute(page, "place")).toBeHidden();

  await press(page, "Add edge");
  await answer(page, "Add", { To: "cup", Type: "wants" });
  await press(region(page, "Edges"), "wants");
  expect(robot.shmgraph("edge", "ls")).toContain("wants");
  await press(page, "Delete");
  await answer(page, "Delete");
  await expect.poll(() => robot.shmgraph("edge", "ls")).not.toContain("wants");
  await select(page, "ada");
  await press(page, "Delete");
  await answer(page, "Delete");
  await expect.poll(() => robot.shmgraph("ls")).not.toContain("ada");
});

test("shows markup as text", async ({ page, robot }) => {
  const markup = `<img id=injected src=x onerror="document.title='run'"></div><b>&amp;`;
  robot.shmgraph("load", kitchen);
  robot.shmgraph("node", "add", markup, markup);
  robot.shmgraph("set", markup, markup, markup);
  robot.shmgraph("set", markup, `${markup}2`, "1");
  robot.shmgraph("edge", "add", markup, "base", markup);
  robot.shmgraph("edge", "add", "room", markup, "RT");
  await robot.view();
  await select(page, markup);
  await expect(page.getByLabel("Inspector").getByRole("heading", { level: 3 })).toHaveText(markup);
  await expect(attribute(page, markup).locator(".value")).toHaveText(JSON.stringify(markup));
  await press(attribute(page, `${markup}2`), "Plot");
  await expect(page.locator(".plot .name")).toHaveText(`${markup}: ${markup}2`);
  await page.getByRole("tab", { name: "RT tree" }).click();
  await expect(region(page, "RT tree")).toContainText(markup);
  await press(attribute(page, markup), "Edit");
  await expect(page.getByRole("dialog").getByLabel("Value")).toHaveValue(markup);
  await expect(page.locator("#injected, b")).toHaveCount(0);
  await expect(page).toHaveTitle("test · shmgraph");
});

test("shows nothing without the token, and offers no edit when read-only", async ({ page, robot }) => {
  robot.shmgraph("load", kitchen);
  const { url } = await robot.serve("view", "--read-only");
  await page.goto(url.origin);
  await expect(page.getByRole("alert")).toContainText("Open the URL");
  await page.goto(url.href);
  await select(page, "base");
  await expect(attribute(page, "speed").getByRole("button")).toHaveText(["Plot"]);
});

test("reconnects to a restarted viewer, and follows a graph that is made again", async ({ page, robot }) => {
  robot.shmgraph("load", kitchen);
  const flags = ["--token-file", join(robot.dir, "token")];
  const { child, url } = await robot.view(...flags);
  await select(page, "base");
  await stop(child, "SIGKILL");
  await expect(page.getByRole("status")).toHaveText("Reconnecting");
  robot.shmgraph("node", "rm", "room");
  robot.shmgraph("set", "base", "speed", "9");
  await robot.serve("view", ...flags, "--listen", url.host);
  await expect(attribute(page, "speed").locator(".value")).toHaveText("9");

  robot.shmgraph("destroy", "--force");
  robot.shmgraph("node", "add", "base", "robot", "speed=10");
  await expect(attribute(page, "speed").locator(".value")).toHaveText("10");
  await expect(region(page, "Nodes").locator(".name")).toHaveText(["base"]);
});

test("lists agents as alive, paused and gone", async ({ page, robot }) => {
  const sensors = await robot.agent("sensors");
  await robot.view();
  await page.getByRole("tab", { name: "System" }).click();
  const row = region(page, "Agents").getByRole("row", { name: "sensors" });
  await expect(row).toContainText("alive");
  await expect(region(page, "Memory")).toContainText("4 GiB");
  sensors.kill("SIGSTOP");
  await expect(row)
    .toContainText("paused")
    .finally(() => stop(sensors, "SIGKILL"));
  await expect(row).toContainText("gone");
});

test("resolves conflicts either way", async ({ page, robot }) => {
  robot.env.SHMGRAPH_STRATEGY = "mv";
  await robot.agent("rival");
  await robot.view();
  await page.getByRole("tab", { name: /Conflicts\s*2/ }).click();
  const [base, cart] = [region(page, "Conflict on base"), region(page, "Conflict on cart")];
  await expect(base).toContainText("on rival");
  const [shown, lost] = await base.locator(".value").allTextContents();
  expect([shown, lost].sort()).toEqual(["1", "2"]);
  expect(robot.shmgraph("get", "base", "speed")).toBe(shown);
  await press(base, "Take this instead");
  await expect(base).toBeHidden();
  expect(robot.shmgraph("get", "base", "speed")).toBe(lost);

  const before = robot.shmgraph("get", "cart", "speed");
  await press(cart, "Keep this");
  await expect(page.getByText("No conflicts")).toBeVisible();
  expect(robot.shmgraph("get", "cart", "speed")).toBe(before);
});
