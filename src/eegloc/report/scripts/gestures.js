// Turning, zooming and picking on a pane's canvas, by pointer or by keyboard.

import { turned } from "report/camera.js";

const DEGREES_PER_PIXEL = 0.5;
const ARROWS = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -15], ArrowDown: [0, 15] };
const ZOOMS = { "+": 1.25, "=": 1.25, "-": 0.8 };

export function listen(pane, viewer) {
  const { canvas } = pane,
    { state, scene } = viewer;
  const onCanvas = (event) => [event.offsetX, event.offsetY].map((each) => (each * canvas.width) / canvas.clientWidth);
  const zoom = (factor) => {
    const view = state.view === "overview" ? null : state.view;
    viewer.change({ view, zoom: Math.max(1, Math.min(5, state.zoom * factor)), focus: state.picked });
  };
  let press = null;
  const release = () => {
    press = null;
    viewer.change({ dragging: false });
  };

  canvas.addEventListener("pointerdown", (event) => {
    const cell = scene.cells.find((each) => each.contains(...onCanvas(event))) ?? scene.cells[0];
    press = event.button === 0 ? { x: event.clientX, y: event.clientY, cell, dragged: false } : null;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!press) return;
    const [right, down] = [event.clientX - press.x, event.clientY - press.y];
    press.dragged ||= Math.hypot(right, down) > (event.pointerType === "touch" ? 16 : 4);
    const camera = turned(press.cell.camera, DEGREES_PER_PIXEL * right, DEGREES_PER_PIXEL * down);
    if (press.dragged) viewer.change({ view: null, hemisphere: press.cell.hemisphere, camera, dragging: true });
  });
  canvas.addEventListener("pointerup", (event) => {
    const source = press && !press.dragged ? scene.pick(...onCanvas(event), pane.picture) : -1;
    if (source >= 0) viewer.change({ picked: source, active: pane });
    release();
  });
  canvas.addEventListener("pointercancel", release);
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey) return; // a pinch on a touchpad sets it too; the wheel alone scrolls the page
      event.preventDefault();
      zoom(event.deltaY < 0 ? 1.08 : 1 / 1.08);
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
