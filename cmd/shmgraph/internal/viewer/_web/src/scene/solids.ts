// Boxes, axes, markers and camera frusta. Each kind is one draw call, however many frames there are.
import {
  BoxGeometry,
  BufferAttribute,
  BufferGeometry,
  Color,
  EdgesGeometry,
  Group,
  InstancedMesh,
  LineBasicMaterial,
  LineSegments,
  type Material,
  type Matrix4,
  MeshLambertMaterial,
  Vector3,
} from "three";
import type { Body } from "./bodies";

/** Above so many boxes, outlines cost more than they tell. */
const mostOutlined = 2000;
type Role = "thing" | "wall" | "floor";

const cube = new BoxGeometry();
const cubeEdges = pointsOf(new EdgesGeometry(cube).getAttribute("position").array);
const axes = [0xff5f6b, 0x62d96b, 0x569cff].map((color, i) => ({
  color: new Color(color),
  along: new Vector3().setComponent(i, 1),
}));
const white = new Color(0xffffff);

function pointsOf(coordinates: ArrayLike<number>): Vector3[] {
  return Array.from({ length: coordinates.length / 3 }, (_, i) => new Vector3().fromArray(coordinates, 3 * i));
}

/** A camera looks along its Y. */
function frustumEdges([halfWidth, halfHeight]: [number, number], reach: number): Vector3[] {
  const corners = [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map(([x, z]) => new Vector3(x! * halfWidth, 1, z! * halfHeight).multiplyScalar(reach));
  return corners.flatMap((corner, i) => [new Vector3(), corner, corner, corners[(i + 1) % 4]!]);
}

/** Walls and floors would hide, or outshine, what is among them. The lengths are in metres. */
function roleOf({ elements: m }: Matrix4): Role {
  const extent = (axis: number): number => Math.abs(m[axis]!) + Math.abs(m[axis + 4]!) + Math.abs(m[axis + 8]!);
  if (extent(2) > 1.5) return "wall";
  return extent(2) < 0.3 && extent(0) > 2.5 && extent(1) > 2.5 ? "floor" : "thing";
}

class Boxes extends Group {
  private mesh?: InstancedMesh;

  constructor(private readonly material: Material) {
    super();
  }

  show(list: Body[]): void {
    if (!this.mesh || this.mesh.instanceMatrix.count < list.length) {
      this.dispose();
      this.mesh = new InstancedMesh(cube, this.material, 2 * list.length + 1).setColorAt(0, white);
      this.mesh.frustumCulled = false;
      this.clear().add(this.mesh);
    }
    const mesh = this.mesh;
    list.forEach(({ box, color }, i) => mesh.setMatrixAt(i, box!).setColorAt(i, color));
    mesh.count = list.length;
    mesh.instanceMatrix.needsUpdate = mesh.instanceColor!.needsUpdate = true;
  }

  dispose(): void {
    this.mesh?.dispose();
  }
}

class Wires extends LineSegments {
  private used = 0;
  private readonly point = new Vector3();

  constructor(material: Material) {
    super(new BufferGeometry(), material);
    this.frustumCulled = false;
  }

  start(mostPoints: number): void {
    if ((this.geometry.getAttribute("position")?.count ?? -1) < mostPoints) {
      this.geometry.dispose();
      for (const name of ["position", "color"])
        this.geometry.setAttribute(name, new BufferAttribute(new Float32Array(6 * mostPoints), 3));
    }
    for (const attribute of Object.values(this.geometry.attributes)) attribute.needsUpdate = true;
    this.geometry.setDrawRange(0, (this.used = 0));
  }

  trace(ends: Vector3[], pose: Matrix4, { r, g, b }: Color): void {
    const { position, color } = this.geometry.attributes;
    for (const end of ends) {
      const { x, y, z } = this.point.copy(end).applyMatrix4(pose);
      position!.setXYZ(this.used, x, y, z);
      color!.setXYZ(this.used++, r, g, b);
    }
    this.geometry.setDrawRange(0, this.used);
  }
}

export class Solids extends Group {
  private readonly boxes: Record<Role, Boxes>;

  private readonly outlines = new Wires(new LineBasicMaterial({ vertexColors: true }));
  private readonly overlay = new Wires(new LineBasicMaterial({ vertexColors: true, depthTest: false, transparent: true }));

  constructor(fromAbove: boolean) {
    super();
    const glass = (opacity: number): Boxes =>
      new Boxes(new MeshLambertMaterial({ transparent: true, opacity, depthWrite: false }));
    const solid = new MeshLambertMaterial({ polygonOffset: true, polygonOffsetFactor: 1, polygonOffsetUnits: 1 });
    this.boxes = { thing: new Boxes(solid), wall: glass(fromAbove ? 0.7 : 0.13), floor: glass(0.08) };
    this.overlay.renderOrder = 2;
    this.add(...Object.values(this.boxes), this.outlines, this.overlay);
  }

  /** reach is the length of an axis, in metres. */
  show(list: Body[], options: { boxes: boolean; axes: boolean; reach: number; selected?: number }): void {
    const boxed = options.boxes ? list.filter((body) => body.box) : [];
    for (const [role, boxes] of Object.entries(this.boxes)) boxes.show(boxed.filter((body) => roleOf(body.box!) === role));

    const outlined = boxed.length <= mostOutlined ? boxed : [];
    const cameras = list.filter((body) => body.shape?.frustum);
    const tint = new Color();
    this.outlines.start(outlined.length * cubeEdges.length + 16 * cameras.length);
    for (const { box, color } of outlined)
      this.outlines.trace(cubeEdges, box!, tint.copy(color).lerp(white, 0.1).multiplyScalar(0.45));
    for (const { shape, pose, node } of cameras)
      this.outlines.trace(frustumEdges(shape!.frustum!, 2 * options.reach), pose, tint.set(node.color));

    this.overlay.start(6 * list.length + cubeEdges.length);
    const [plain, long] = [1, 2.5].map((scale) =>
      axes.map(({ along }) => [new Vector3(), along.clone().multiplyScalar(scale * options.reach)]),
    );
    for (const { node, pose, box } of list) {
      const chosen = node.key === options.selected;
      if (options.axes || chosen) axes.forEach(({ color }, i) => this.overlay.trace((chosen ? long : plain)![i]!, pose, color));
      if (chosen && box) this.overlay.trace(cubeEdges, box, white);
    }
  }
}
