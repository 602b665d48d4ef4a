// Moving a map by mouse, fingers and keys.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 1, "=": 1, "-": -1 };
const TAP_PIXELS = 6;

/** `moved` is called after each change of the view, and `picked` with the place of a tap. */
export function listen(canvas, view, moved, picked) {
  const pointers = new Map();
  let travelled = 0;

  const grip = () => {
    const [a, b = a] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, span: Math.hypot(a.x - b.x, a.y - b.y) };
  };
  const track = (event) => pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    travelled = pointers.size ? Infinity : 0;
    track(event);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = grip();
    track(event);
    const after = grip();
    travelled += Math.hypot(after.x - before.x, after.y - before.y);
    view.pan(before.x - after.x, before.y - after.y);
    if (before.span && after.span)
      view.zoomBy(Math.log2(after.span / before.span), after.x, after.y);
    moved();
  });
  canvas.addEventListener("pointerup", (event) => {
    const tapped = pointers.delete(event.pointerId) && travelled < TAP_PIXELS;
    if (tapped) picked(view.placeAt(event.offsetX, event.offsetY));
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      view.zoomBy(-event.deltaY / (event.deltaMode ? 8 : 240), event.offsetX, event.offsetY);
      moved();
    },
    { passive: false },
  );
  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) view.pan(...ARROWS[event.key].map((step) => step * 48));
    else if (event.key in ZOOMS) view.zoomBy(ZOOMS[event.key]);
    else if (event.key === "Enter") picked(view.placeAt(view.width / 2, view.height / 2));
    else return;
    event.preventDefault();
    moved();
  });
}
