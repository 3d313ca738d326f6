// Scans, clouds and lines, each fetched when its node's shape has changed.
import {
  BufferAttribute,
  BufferGeometry,
  Color,
  DoubleSide,
  Group,
  Line,
  LineBasicMaterial,
  LineLoop,
  Mesh,
  MeshBasicMaterial,
  Points,
  PointsMaterial,
  SRGBColorSpace,
  ShapeUtils,
  Vector2,
  Vector3,
  Matrix4,
} from "three";
import { type FigureName, Refusal, request, type Shape } from "../api";
import { follow, type Follower, now } from "../live";
import { type Body, metresPerUnit, topPose } from "./bodies";
import { checked } from "./frames";

/** Figures that are drawn at once. The first in the tree's order are taken. */
const mostFigures = 64;
/** Lifts lines, in metres, off the floor that they are drawn on. */
const lift = 0.03;
const scanColor = 0xff6b81;

const linear = Float32Array.from({ length: 256 }, (_, i) => new Color().setRGB(i / 255, 0, 0, SRGBColorSpace).r);

type Drawable =
  Points<BufferGeometry, PointsMaterial> | Line<BufferGeometry, LineBasicMaterial> | Mesh<BufferGeometry, MeshBasicMaterial>;

function partsOf(name: FigureName, body: Body): Drawable[] {
  const geometry = new BufferGeometry();
  const dots = { size: 2, sizeAttenuation: false };
  switch (name) {
    case "scan":
      return [
        new Points(geometry, new PointsMaterial({ ...dots, size: 3, color: scanColor, transparent: true })),
        new Mesh(
          new BufferGeometry(),
          new MeshBasicMaterial({ color: scanColor, transparent: true, opacity: 0.08, side: DoubleSide, depthWrite: false }),
        ),
      ];
    case "depth":
      return [new Points(geometry, new PointsMaterial({ ...dots, vertexColors: true }))];
    case "path":
      return [new Line(geometry, new LineBasicMaterial({ color: body.node.color }))];
    case "outline":
      return [new LineLoop(geometry, new LineBasicMaterial({ color: body.node.color }))];
    default:
      return [new Points(geometry, new PointsMaterial({ ...dots, color: body.node.color }))];
  }
}

/** Triangles from the origin to each pair of neighbouring points. */
function fanOf(positions: Float32Array): Float32Array {
  const fan = new Float32Array(Math.max(0, 3 * (positions.length - 3)));
  for (let i = 0; i + 3 < positions.length; i += 3) fan.set(positions.subarray(i, i + 6), 3 * i + 3);
  return fan;
}

/** DSR's files give a room's four corners in any order, and some orders cross. */
function uncross(corners: Float32Array): void {
  const [a, b, c, d] = [0, 3, 6, 9].map((i) => new Vector2().fromArray(corners, i)) as [Vector2, Vector2, Vector2, Vector2];
  const side = (p: Vector2, q: Vector2, r: Vector2): boolean => ShapeUtils.isClockWise([p, q, r]);
  const cross = (p: Vector2, q: Vector2, r: Vector2, s: Vector2): boolean =>
    side(p, q, r) !== side(p, q, s) && side(r, s, p) !== side(r, s, q);
  const order = cross(a, b, c, d) ? [a, c, b, d] : cross(b, c, d, a) ? [a, b, d, c] : [];
  order.forEach((corner, i) => corner.toArray(corners, 3 * i));
}

/** Takes the top three rows of a pose under the top of the tree, in the graph's unit. */
function poseOf(rows: number[]): Matrix4 {
  const pose = new Matrix4().fromArray([...rows, 0, 0, 0, 1]).transpose();
  return pose
    .setPosition(new Vector3().setFromMatrixPosition(pose).multiplyScalar(metresPerUnit.value))
    .premultiply(topPose.value);
}

class Figure extends Group {
  /** The shape whose points these are. */
  private loaded?: Shape;
  /** Where the sensor was when it saw these points, and when they came. */
  private sensed?: { pose: number[]; fetched: number };
  private body: Body;
  private readonly parts: Drawable[];

  constructor(
    readonly key: number,
    readonly kind: FigureName,
    body: Body,
  ) {
    super();
    this.body = body;
    this.parts = partsOf(kind, body);
    for (const part of this.parts) Object.assign(part, { frustumCulled: false, renderOrder: 1 });
    this.add(...this.parts).matrixAutoUpdate = false;
  }

  /** Points that are not being renewed go with their frame, so that they follow a change to a sensor's mount. */
  place(body = this.body): void {
    this.body = body;
    const renewed = this.stale || checked.peek() - (this.sensed?.fetched ?? 0) < 1;
    const pose = this.sensed && renewed ? poseOf(this.sensed.pose) : body.pose;
    const scale = this.kind === "depth" ? 1 : metresPerUnit.value;
    this.matrix.makeScale(scale, scale, scale).premultiply(pose);
    if (this.parts[0] instanceof Line) this.matrix.elements[14] += lift;
    this.matrixWorldNeedsUpdate = true;
  }

  async load(): Promise<void> {
    const { shape } = this.body;
    let [count, data, pose] = [0, new ArrayBuffer(0), ""];
    try {
      const response = await request("points", { key: this.key, figure: this.kind });
      [count, data] = [Number(response.headers.get("Points")), await response.arrayBuffer()];
      pose = response.headers.get("Pose") ?? "";
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    this.loaded = shape;
    this.sensed = pose ? { pose: pose.split(" ").map(Number), fetched: now() } : undefined;
    this.place();
    const positions = new Float32Array(data, 0, 3 * count);
    if (this.kind === "outline" && count === 4) uncross(positions);
    const colors = new Float32Array(new Uint8Array(data, positions.byteLength)).map((level) => linear[level]!);
    for (const part of this.parts) {
      part.geometry.dispose();
      part.geometry = new BufferGeometry().setAttribute(
        "position",
        new BufferAttribute(part instanceof Mesh ? fanOf(positions) : positions, 3),
      );
      if (colors.length > 0) part.geometry.setAttribute("color", new BufferAttribute(colors, 3));
    }
  }

  get stale(): boolean {
    return this.loaded !== this.body.shape;
  }

  dispose(): void {
    this.removeFromParent();
    for (const part of this.parts) [part.geometry, part.material].forEach((resource) => resource.dispose());
  }
}

export class Figures extends Group {
  private shown = new Map<string, Figure>();

  private readonly loader: Follower;

  constructor(redraw: () => void) {
    super();
    this.loader = follow(
      () => false,
      100,
      async () => {
        for (const figure of this.shown.values()) if (figure.stale) await figure.load();
        redraw();
      },
    );
  }

  show(list: Body[], wanted: (name: FigureName) => boolean): void {
    const next = new Map<string, Figure>();
    for (const body of list) {
      for (const name of body.shape?.figures ?? []) {
        if (!wanted(name) || next.size === mostFigures) continue;
        const id = `${body.node.key} ${name}`;
        const figure = this.shown.get(id) ?? new Figure(body.node.key, name, body);

        if (!figure.parent) this.add(figure);

        figure.place(body);
        next.set(id, figure);
      }
    }
    for (const [id, figure] of this.shown) if (!next.has(id)) figure.dispose();
    this.shown = next;
    if ([...next.values()].some((figure) => figure.stale)) this.loader.reload();
  }

  dispose(): void {
    this.loader.stop();
    this.show([], () => false);
  }
}
