// What is drawn flat over the scene: a marker and a name for each frame, and the scale.
import { type Camera, Vector3 } from "three";
import { theme } from "../colors";
import { declutter } from "../declutter";
import { shorten } from "../format";
import type { Body } from "./bodies";

const mostMarkers = 2000;
const mostLabels = 60;

interface Spot {
  body: Body;
  x: number;
  y: number;
}

export class Labels {
  readonly canvas = document.createElement("canvas");
  private readonly pen = this.canvas.getContext("2d")!;
  private spots: Spot[] = [];

  /** Bodies come in the order of their claim to a label; one that would cover an earlier one gets none. */
  draw(list: Body[], camera: Camera, isNamed: (body: Body) => boolean, caption: string): void {
    const { canvas, pen } = this;
    const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
    Object.assign(canvas, { width: width * ratio, height: height * ratio });
    pen.scale(ratio, ratio);
    Object.assign(pen, {
      font: `12px ${theme.font}`,
      textBaseline: "middle",
      lineJoin: "round",
      lineWidth: 3,
      strokeStyle: `${theme.background}cc`,
    });

    const point = new Vector3();
    this.spots = list.flatMap((body) => {
      const { x, y, z } = point.copy(body.position).project(camera);
      return Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) > 1
        ? []
        : { body, x: ((1 + x) * width) / 2, y: ((1 - y) * height) / 2 };
    });
    for (const { body, x, y } of this.spots.slice(0, mostMarkers).reverse()) {
      if (body.box) continue;
      pen.fillStyle = body.node.color;
      pen.beginPath();
      pen.arc(x, y, list.length > 500 ? 1.5 : 3, 0, 2 * Math.PI);
      pen.fill();
    }

    const textOf = ({ body }: Spot): string => shorten(body.node.name, 28);
    const named = declutter(
      this.spots.filter((spot) => isNamed(spot.body)),
      mostLabels,
      (spot) => ({ left: spot.x, right: spot.x + pen.measureText(textOf(spot)).width + 14, top: spot.y - 18, bottom: spot.y }),
    );
    pen.fillStyle = theme.text;
    for (const spot of named) {
      pen.strokeText(textOf(spot), spot.x + 7, spot.y - 8);
      pen.fillText(textOf(spot), spot.x + 7, spot.y - 8);
    }
    pen.fillStyle = theme.faint;
    pen.fillText(caption, 12, height - 16);
  }

  /** The frame whose origin is under a point of the canvas. */
  bodyAt(x: number, y: number): Body | undefined {
    const distance = (spot: Spot): number => Math.hypot(spot.x - x, spot.y - y);
    return this.spots.filter((spot) => distance(spot) < 10).sort((a, b) => distance(a) - distance(b))[0]?.body;
  }
}
