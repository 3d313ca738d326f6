// The camera, lights and grid around the scene. It draws only when something has changed.
import { effect, signal } from "@preact/signals";
import {
  DirectionalLight,
  GridHelper,
  HemisphereLight,
  Matrix4,
  MOUSE,
  OrthographicCamera,
  PerspectiveCamera,
  Raycaster,
  Scene,
  Vector2,
  Vector3,
  WebGLRenderer,
} from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { theme } from "../colors";
import { matches, search, selected } from "../world";
import { bodies, type Body, boundsOf, unitCube, up } from "./bodies";
import { Figures } from "./figures";
import { unit } from "./frames";
import { Labels } from "./labels";
import { Solids } from "./solids";

export const layers = { axes: signal(true), names: signal(true), boxes: signal(true), scans: signal(true), clouds: signal(true) };
export const fits = signal(0);

const fieldOfView = 40;
const gridCells = 40;

const viewpoint = new Vector3(0.45, -1, 0.95).normalize();

/** How far from the middle of a box the camera has all of it in sight. */
function distanceToSee(size: Vector3, aspect: number): number {
  const toCamera = new Matrix4().lookAt(viewpoint, new Vector3(), new Vector3(0, 0, 1)).invert();
  const slope = 0.95 * Math.tan((fieldOfView * Math.PI) / 360);
  const corners = [...Array(8).keys()].map((i) =>
    new Vector3(i & 1, (i >> 1) & 1, i >> 2).subScalar(0.5).multiply(size).applyMatrix4(toCamera),
  );
  return Math.max(...corners.map(({ x, y, z }) => z + Math.max(Math.abs(x) / aspect, Math.abs(y)) / slope));
}

export class Stage {
  private readonly renderer = new WebGLRenderer({ antialias: true });
  private readonly scene = new Scene();
  private readonly camera: PerspectiveCamera | OrthographicCamera;
  private readonly controls: OrbitControls;
  private readonly grid = new GridHelper(gridCells, gridCells, 0x3a455a, 0x1f2633).rotateX(Math.PI / 2);
  private readonly solids: Solids;
  private readonly figures = new Figures(() => this.redraw());
  private readonly labels = new Labels();
  private readonly resizes = new ResizeObserver(() => this.resize());
  private readonly stops: (() => void)[];
  /** Half the scene's diagonal when it was last fitted, in metres. */
  private readonly radius = signal(1);
  private steered = false;
  private fitted = 0;
  private frame = 0;

  constructor(
    private readonly container: HTMLElement,
    fromAbove: boolean,
  ) {
    this.renderer.setClearColor(theme.background);
    container.append(this.renderer.domElement, this.labels.canvas);
    const [sky, sun] = [new HemisphereLight(0xffffff, 0x59637a, 1.5), new DirectionalLight(0xffffff, 1)];
    sky.position.set(0, 0, 1);
    sun.position.set(1, -2, 2);
    this.solids = new Solids(fromAbove);
    this.scene.add(sky, sun, this.grid, this.solids, this.figures);

    this.camera = fromAbove ? new OrthographicCamera() : new PerspectiveCamera(fieldOfView);
    this.camera.up.set(0, fromAbove ? 1 : 0, fromAbove ? 0 : 1);
    this.controls = new OrbitControls(this.camera, this.labels.canvas);
    this.controls.zoomToCursor = true;
    if (fromAbove) Object.assign(this.controls, { enableRotate: false, mouseButtons: { LEFT: MOUSE.PAN, RIGHT: MOUSE.PAN } });
    this.controls.addEventListener("change", () => this.redraw());
    this.controls.addEventListener("start", () => (this.steered = true));

    let pressed = new Vector2();
    this.labels.canvas.onpointerdown = (event) => (pressed = new Vector2(event.offsetX, event.offsetY));
    this.labels.canvas.onclick = ({ offsetX, offsetY }) => {
      if (pressed.distanceTo(new Vector2(offsetX, offsetY)) < 4) selected.value = this.bodyAt(offsetX, offsetY)?.node.key;
    };
    this.resizes.observe(container);
    this.stops = [effect(() => this.update()), ...[fits, unit, up].map((cause) => cause.subscribe(() => this.fit()))];
  }

  dispose(): void {
    this.stops.forEach((stop) => stop());
    this.resizes.disconnect();
    this.figures.dispose();
    this.controls.dispose();
    this.renderer.dispose();
    this.renderer.forceContextLoss();
    cancelAnimationFrame(this.frame);
    this.frame = -1;
  }

  private update(): void {
    const list = bodies.value;
    if (!this.steered && list.length > 2 * this.fitted) this.fit();
    this.solids.show(list, {
      boxes: layers.boxes.value,
      axes: layers.axes.value,
      reach: this.radius.value / Math.max(30, 2 * Math.sqrt(list.length)),
      selected: selected.value,
    });
    const [scans, clouds] = [layers.scans.value, layers.clouds.value];
    this.figures.show(list, (name) => (name === "scan" ? scans : name === "path" || name === "outline" || clouds));
    void [layers.names.value, matches.value];
    this.redraw();
  }

  private get aspect(): number {
    return this.container.clientWidth / this.container.clientHeight || 1;
  }

  private fit(): void {
    const bounds = boundsOf(bodies.peek());
    const [centre, size] = [bounds.getCenter(new Vector3()), bounds.getSize(new Vector3()).clampScalar(1, Infinity)];
    const radius = size.length() / 2;
    const { camera, aspect } = this;
    if (camera instanceof OrthographicCamera) {
      camera.zoom = 1.7 / Math.max(size.y, size.x / aspect);
      camera.position.set(0, 0, 10 * radius).add(centre);
    } else {
      camera.position.copy(viewpoint).setLength(distanceToSee(size, aspect)).add(centre);
    }
    Object.assign(camera, { near: radius / 50, far: radius * 100 });
    this.controls.target.copy(centre);
    this.controls.update();

    const cell = 10 ** Math.ceil(Math.log10(radius / 15));
    this.grid.scale.setScalar(cell);
    this.grid.position.set(
      Math.round(centre.x / cell / 10) * cell * 10,
      Math.round(centre.y / cell / 10) * cell * 10,
      -0.01 * cell,
    );
    [this.steered, this.fitted, this.radius.value] = [false, bodies.peek().length, radius];
    this.project();
  }

  private resize(): void {
    this.renderer.setPixelRatio(devicePixelRatio);
    this.renderer.setSize(this.container.clientWidth, this.container.clientHeight, false);
    if (this.steered) this.project();
    else this.fit();
  }

  private project(): void {
    const { camera, aspect } = this;
    Object.assign(
      camera,
      camera instanceof OrthographicCamera ? { left: -aspect, right: aspect } : { aspect },
    ).updateProjectionMatrix();
    this.redraw();
  }

  private redraw(): void {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.renderer.render(this.scene, this.camera);
      const isChosen = (body: Body): boolean => body.node.key === selected.value;
      const isNamed = (body: Body): boolean =>
        isChosen(body) || ((layers.names.value || search.value !== "") && matches.value(body.node));
      const inOrder = bodies.value.toSorted((a, b) => Number(isChosen(b)) - Number(isChosen(a)) || a.depth - b.depth);
      const cell = this.grid.scale.x * (unit.value === "mm" ? 1000 : 1);
      this.labels.draw(inOrder, this.camera, isNamed, `Grid: ${Number(cell.toPrecision(1))} ${unit.value}`);
    });
  }

  private bodyAt(x: number, y: number): Body | undefined {
    const caster = new Raycaster();
    caster.setFromCamera(
      new Vector2((2 * x) / this.container.clientWidth - 1, 1 - (2 * y) / this.container.clientHeight),
      this.camera,
    );
    const hits = bodies.value.flatMap((body) => {
      const local = body.box && layers.boxes.value && caster.ray.clone().applyMatrix4(new Matrix4().copy(body.box).invert());
      const hit = local && local.intersectBox(unitCube, new Vector3());
      return hit ? { body, distance: hit.applyMatrix4(body.box!).distanceTo(caster.ray.origin) } : [];
    });
    return this.labels.bodyAt(x, y) ?? hits.sort((a, b) => a.distance - b.distance)[0]?.body;
  }
}
