// Turning, zooming and picking on a pane's canvas, by pointer or by keyboard.

import { turned } from "report/camera.js";

const DEGREES_PER_PIXEL = 0.5;
const ARROWS = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -15], ArrowDown: [0, 15] };
const ZOOMS = { "+": 1.25, "=": 1.25, "-": 0.8 };

export function listen(pane, viewer) {
  const { canvas } = pane,
    { state, scene } = viewer;
  const onCanvas = ({ clientX, clientY }) => {
    const { left, top, width } = canvas.getBoundingClientRect();
    return [clientX - left, clientY - top].map((each) => (each * canvas.width) / width);
  };
  const cellAt = (spot) => scene.cells.find((each) => each.contains(...spot)) ?? scene.cells[0];
  // From the overview, it closes in on the view at `spot`; and on the vertex there, or else on the selected one.
  const zoom = (factor, spot) => {
    if (factor <= 1 && state.zoom === 1) return;
    const { camera, hemisphere } = spot ? cellAt(spot) : state;
    const leaving = state.view === "overview" ? { view: null, camera, hemisphere } : {};
    const under = spot ? scene.pick(...spot, pane.picture) : -1;
    const focus = state.zoom > 1 ? state.focus : under >= 0 ? under : state.picked;
    viewer.change({ ...leaving, zoom: Math.max(1, Math.min(5, state.zoom * factor)), focus });
  };
  const fingers = new Map(); // the last event of each pointer that is down
  let press = null;
  const release = (event) => {
    fingers.delete(event.pointerId);
    press = null;
    viewer.change({ dragging: false });
  };
  const pinch = (event) => {
    const apart = ([a, b]) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
    const before = apart([...fingers.values()]);
    const [a, b] = [...fingers.set(event.pointerId, event).values()];
    const middle = onCanvas({ clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 });
    zoom(apart([a, b]) / before, middle);
  };

  canvas.addEventListener("pointerdown", (event) => {
    fingers.set(event.pointerId, event);
    const alone = event.button === 0 && fingers.size === 1;
    press = alone ? { x: event.clientX, y: event.clientY, cell: cellAt(onCanvas(event)), dragged: false } : null;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (fingers.size > 1 && fingers.has(event.pointerId)) pinch(event);
    if (!press) return;
    fingers.set(event.pointerId, event);
    const [right, down] = [event.clientX - press.x, event.clientY - press.y];
    press.dragged ||= Math.hypot(right, down) > (event.pointerType === "touch" ? 16 : 4);
    const camera = turned(press.cell.camera, DEGREES_PER_PIXEL * right, DEGREES_PER_PIXEL * down);
    if (press.dragged) viewer.change({ view: null, hemisphere: press.cell.hemisphere, camera, dragging: true });
  });
  canvas.addEventListener("pointerup", (event) => {
    const source = press && !press.dragged ? scene.pick(...onCanvas(event), pane.picture) : -1;
    if (source >= 0) viewer.change({ picked: source, active: pane });
    release(event);
  });
  canvas.addEventListener("pointercancel", release);
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey) return; // a pinch on a touchpad sets it too; the wheel alone scrolls the page
      event.preventDefault();
      zoom(event.deltaY < 0 ? 1.08 : 1 / 1.08, onCanvas(event));
    },
    { passive: false },
  );
  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) viewer.change({ view: null, camera: turned(state.camera, ...ARROWS[event.key]) });
    else if (event.key in ZOOMS) zoom(ZOOMS[event.key]);
    else if (event.key === "Enter") viewer.goTo(pane, { index: pane.strongest(), time: null });
    else return;
    event.preventDefault();
  });
}
