import { expect } from "@playwright/test";
import { attribute, patchOf, press, region, select, test } from "./fixture";

const [red, blue] = [
  [255, 0, 0],
  [0, 0, 255],
];

test("shows colour and depth images, rates and plots", async ({ page, robot }) => {
  await robot.agent("sensors");
  await robot.view();
  await select(page, "eye");
  const picture = page.getByRole("img", { name: "cam_rgb" });
  await expect.poll(async () => (await patchOf(picture, red)).pixels).toBeGreaterThan(10_000);
  expect((await patchOf(picture, blue)).x).toBeGreaterThan((await patchOf(picture, red)).x + 100);
  await expect(page.locator("figure", { hasText: "cam_depth" })).toContainText("1 m (yellow) to 3.5 m");
  expect((await patchOf(page.getByRole("img", { name: "cam_depth" }), [255, 236, 120])).pixels).toBeGreaterThan(10_000);

  await expect(attribute(page, "speed")).toContainText(/float32\s*sensors\s*[\d.]+ Hz/);
  await press(attribute(page, "speed"), "Plot");
  const plot = region(page, "Plot of eye: speed");
  const latest = async (): Promise<number> => Number(await plot.locator("code").textContent());
  await expect.poll(latest).toBeGreaterThan((await latest()) + 20);
  expect((await patchOf(plot.locator(".chart"), [0x5e, 0xb1, 0xff], 30)).pixels).toBeGreaterThan(20);
});

test("draws scans and depth clouds where their sensor is", async ({ page, robot }) => {
  await robot.agent("sensors");
  robot.shmgraph("node", "add", "ground", "floor", "width_m=8.0", "depth_m=8.0");
  await robot.view();
  await page.getByRole("tab", { name: "From above" }).click();
  const scene = region(page, "Scene from above");
  await press(scene, "Axes");
  await expect.poll(async () => (await patchOf(scene, blue)).pixels).toBeGreaterThan(20);
  await expect.poll(async () => (await patchOf(scene, [0xff, 0x6b, 0x81], 2)).pixels).toBeGreaterThan(20);
  const [scan, near, far] = [await patchOf(scene, [0xff, 0x6b, 0x81], 2), await patchOf(scene, red), await patchOf(scene, blue)];
  const metre = (near.y - far.y) / 2;
  expect(scan.width / metre).toBeCloseTo(1.2, 0);
  expect((scan.y - near.y) / metre).toBeCloseTo(1, 1);
  expect((scan.x - (await scene.boundingBox())!.width / 2) / metre).toBeCloseTo(1.5, 1);
  await press(scene, "Clouds");
  await expect.poll(async () => (await patchOf(scene, blue)).pixels).toBe(0);
});

for (const [unit, perMetre] of [
  ["m", 1],
  ["mm", 1000],
] as const) {
  test(`composes poses in ${unit}, and follows them`, async ({ page, robot }) => {
    const pose = (x: number, y: number, turn: number): string[] => [
      `rt_translation=[${x * perMetre},${y * perMetre},0]`,
      `rt_rotation_euler_xyz=[0,0,${turn}]`,
    ];
    const cube = ["width=1000", "height=1000", "depth=1000"];
    robot.shmgraph("node", "add", "room", "room", ...cube, "color=Blue");
    robot.shmgraph("node", "add", "base", "robot");
    robot.shmgraph("node", "add", "cup", "cup", ...cube, "color=#ff0000");
    robot.shmgraph("edge", "add", "room", "base", "RT", ...pose(3, 0, Math.PI / 2));
    robot.shmgraph("edge", "add", "base", "cup", "RT", ...pose(2, 0, 0));
    await robot.view();
    await page.getByRole("tab", { name: "RT tree" }).click();
    await expect(region(page, "RT tree").getByRole("row")).toHaveText([/^room/, /^base.*3\.?000.*1\.571/, /^cup.*2\.?000/]);
    await expect(region(page, "RT tree")).toContainText(`x (${unit})`);

    await page.getByRole("tab", { name: "From above" }).click();
    const scene = region(page, "Scene from above");
    for (const layer of ["Axes", "Names"]) await press(scene, layer);
    const cupInRoom = async (): Promise<string> => {
      const [cup, room] = [await patchOf(scene, [220, 0, 0], 30), await patchOf(scene, [0, 0, 220], 30)];
      return [cup.x - room.x, room.y - cup.y].map((pixels) => Math.round((4 * pixels) / room.width) / 4).join();
    };
    await expect.poll(cupInRoom).toBe("3,2");
    robot.shmgraph("edge", "add", "room", "base", "RT", ...pose(3, 1, Math.PI));
    await expect.poll(cupInRoom).toBe("1,1");

    await page.getByRole("tab", { name: "3D" }).click();
    const [room, color] = [region(page, "Scene in 3D"), [220, 0, 0]];
    await expect.poll(async () => (await patchOf(room, color, 30)).pixels).toBeGreaterThan(500);
    await room.click({ position: await patchOf(room, color, 30) });
    await expect(page.getByLabel("Inspector").getByRole("heading", { level: 3 })).toHaveText("cup");
  });
}

test("opens the demo", async ({ page, robot }) => {
  await page.goto((await robot.serve("demo", "--view")).url.href);
  await expect(region(page, "Scene in 3D")).toBeVisible();
  await page.getByRole("tab", { name: "System" }).click();
  await expect(region(page, "Agents").getByRole("row", { name: "planner" })).toContainText("alive");
});

test("stays usable with 10,000 nodes and 100,000 writes a second", async ({ page, robot }) => {
  await robot.agent("crowd");
  const timed = async (what: string, step: () => Promise<unknown>): Promise<void> => {
    const start = performance.now();
    await step();
    console.log(`${what}: ${((performance.now() - start) / 1000).toFixed(2)} s`);
  };
  await timed("load", () => robot.view());
  await expect(page.locator("header")).toContainText("10,000 nodes");
  await timed("lay out", () => expect(page.getByRole("button", { name: "Arrange", exact: true })).toBeEnabled());
  const value = attribute(page, "speed").locator(".value");
  await timed("search and inspect", () => select(page, "crate9999").then(() => expect(value).toBeVisible()));
  await timed("see a value change", async () => expect(value).not.toHaveText((await value.textContent())!));
  await timed("see a new node", () => {
    robot.shmgraph("node", "add", "ada", "person");
    return expect(page.locator("header")).toContainText("10,001 nodes");
  });
  await timed("open the RT tree", async () => {
    await page.getByRole("tab", { name: "RT tree" }).click();
    await expect(region(page, "RT tree")).toContainText("shelf1");
  });
  await timed("open the scene", async () => {
    await page.getByRole("tab", { name: "3D" }).click();
    await expect
      .poll(async () => (await patchOf(region(page, "Scene in 3D"), [0x62, 0xd9, 0x6b], 40)).pixels)
      .toBeGreaterThan(10);
  });
  console.log(
    await page
      .locator(".figures")
      .innerText()
      .then((text) => text.replaceAll("\n", ", ")),
  );
  expect(await page.locator("*").count()).toBeLessThan(2000);
});
