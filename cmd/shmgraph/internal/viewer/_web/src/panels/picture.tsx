import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { type Attribute, Refusal, request } from "../api";
import { touches, useLive } from "../live";

const thumbnailSide = 640;

function Frames({ item, attr, enlarged }: { item: number; attr: string; enlarged: boolean }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const shown = useRef({ written: "", caption: "" }).current;
  const { value, error } = useLive(
    (hint) => touches(hint, item),
    66,
    async () => {
      const response = await request("image", {
        key: item,
        attr,
        written: shown.written,
        ...(enlarged ? { exact: 1 } : { side: thumbnailSide }),
      });
      const written = response.headers.get("Written")!;
      if (written === shown.written) return shown.caption;
      const bitmap = await createImageBitmap(await response.blob()).catch(() => {
        throw new Refusal(0, "The image file is damaged.");
      });
      if (canvas.current) {
        Object.assign(canvas.current, { width: bitmap.width, height: bitmap.height });
        canvas.current.getContext("2d")!.drawImage(bitmap, 0, 0);
      }
      bitmap.close();
      return Object.assign(shown, { written, caption: response.headers.get("Caption") }).caption;
    },
  );
  return (
    <>
      <canvas ref={canvas} role="img" aria-label={attr} hidden={error !== undefined} />
      <figcaption class="small">
        {attr} <span class="faint">{error ?? value}</span>
      </figcaption>
    </>
  );
}

export function Picture({ item, attr }: { item: number; attr: Attribute }): VNode {
  const [enlarged, setEnlarged] = useState(false);
  return (
    <figure class={enlarged ? "enlarged" : ""} onClick={() => setEnlarged(!enlarged)}>
      <Frames key={enlarged} item={item} attr={attr.name} enlarged={enlarged} />
    </figure>
  );
}
