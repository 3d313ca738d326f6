export interface Rectangle {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** Takes items in order, up to a number, and leaves out each that would cover an earlier one. */
export function declutter<Item>(items: Item[], most: number, rectangleOf: (item: Item) => Rectangle): Item[] {
  const taken: Rectangle[] = [];
  return items.slice(0, 10 * most).filter((item) => {
    if (taken.length === most) return false;
    const a = rectangleOf(item);
    const free = !taken.some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom);
    if (free) taken.push(a);
    return free;
  });
}
