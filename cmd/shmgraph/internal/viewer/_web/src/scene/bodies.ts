// Where each frame is in the room, in metres and with Z up.
import { computed, signal } from "@preact/signals";
import { Box3, Color, Matrix4, Quaternion, Vector3 } from "three";
import type { Shape } from "../api";
import { hiddenNodeTypes, type NodeData } from "../world";
import { type Frame, frames, moves, placements, shapes, unit } from "./frames";

export interface Body {
  node: NodeData;
  depth: number;
  pose: Matrix4;
  position: Vector3;
  shape?: Shape;
  /** Takes the unit cube to the node's box. */
  box?: Matrix4;
  color: Color;
}

export const upChoice = signal<"auto" | "z" | "y">("auto");
export const metresPerUnit = computed(() => (unit.value === "mm" ? 0.001 : 1));

const one = new Vector3(1, 1, 1);
const thinnest = 0.002;

/** A frame whose pose, or an ancestor's, cannot be read has none: drawing it somewhere would mislead. */
function posesOf(list: Frame[], root: Matrix4): (Matrix4 | undefined)[] {
  const poses: (Matrix4 | undefined)[] = [];
  const [translation, rotation, scale] = [new Vector3(), new Quaternion(), metresPerUnit.value];
  for (const { node, parent } of list) {
    const [placement, above] = [placements.get(node.key), poses[parent]];
    if (parent < 0) poses.push(root);
    else if (!placement || !above || placement.problem) poses.push(undefined);
    else {
      translation.fromArray(placement.translation).multiplyScalar(scale);
      poses.push(new Matrix4().compose(translation, rotation.fromArray(placement.quaternion), one).premultiply(above));
    }
  }
  return poses;
}

/** RoboComp's older worlds have Y up. Such a world would otherwise be a tower, and a thin one. */
const guessedUp = computed<"z" | "y">(() => {
  const bounds = new Box3();
  for (const pose of posesOf(frames.value, new Matrix4()))
    if (pose) bounds.expandByPoint(new Vector3().setFromMatrixPosition(pose));
  const size = bounds.getSize(new Vector3());
  return size.z > 4 && size.z > 1.5 * size.y ? "y" : "z";
});

export const up = computed(() => (upChoice.value === "auto" ? guessedUp.value : upChoice.value));

export const topPose = computed(() => new Matrix4().makeRotationX(up.value === "y" ? Math.PI / 2 : 0));

function colorOf(node: NodeData, shape: Shape | undefined): Color {
  const given = shape?.color?.toLowerCase() ?? "";
  return new Color(/^#([\da-f]{3}){1,2}$/.test(given) || Object.hasOwn(Color.NAMES, given) ? given : node.color);
}

export const bodies = computed<Body[]>(() => {
  void moves.value;
  const poses = posesOf(frames.value, topPose.value);
  return frames.value.flatMap(({ node, depth }, i) => {
    const [pose, shape] = [poses[i], shapes.get(node.key)];
    if (!pose || hiddenNodeTypes.value.has(node.type)) return [];
    const size =
      shape?.box &&
      new Vector3(...shape.box).multiplyScalar(shape.inMetres ? 1 : metresPerUnit.value).clampScalar(thinnest, Infinity);
    return {
      node,
      depth,
      pose,
      shape,
      position: new Vector3().setFromMatrixPosition(pose),
      box: size && pose.clone().scale(size),
      color: colorOf(node, shape),
    };
  });
});

export const unitCube = new Box3(new Vector3(-0.5, -0.5, -0.5), new Vector3(0.5, 0.5, 0.5));

export function boundsOf(list: Body[]): Box3 {
  const [bounds, box] = [new Box3(), new Box3()];
  for (const body of list) {
    bounds.expandByPoint(body.position);
    if (body.box) bounds.union(box.copy(unitCube).applyMatrix4(body.box));
  }
  return bounds;
}
