// Where the eye is. Space has x to the right, y to the front and z up; angles are in degrees.

export const VIEWS = {
  overview: { yaw: -90, pitch: 0 },
  left: { yaw: -90, pitch: 0 },
  right: { yaw: 90, pitch: 0 },
  top: { yaw: 0, pitch: 90 },
  bottom: { yaw: 0, pitch: -90 },
  front: { yaw: 180, pitch: 0 },
  back: { yaw: 0, pitch: 0 },
};

export const dot = (axis, points, i) =>
  axis[0] * points[3 * i] + axis[1] * points[3 * i + 1] + axis[2] * points[3 * i + 2];
export const pointAt = (points, i) => [points[3 * i], points[3 * i + 1], points[3 * i + 2]];

export function axesOf({ yaw, pitch }) {
  const [a, b] = [yaw, pitch].map((angle) => (angle * Math.PI) / 180);
  return {
    right: [Math.cos(a), Math.sin(a), 0],
    up: [-Math.sin(a) * Math.sin(b), Math.cos(a) * Math.sin(b), Math.cos(b)],
    eye: [Math.sin(a) * Math.cos(b), -Math.cos(a) * Math.cos(b), Math.sin(b)],
  };
}

export function facing([x, y, z]) {
  return { yaw: (Math.atan2(x, -y) * 180) / Math.PI, pitch: (Math.atan2(z, Math.hypot(x, y)) * 180) / Math.PI };
}

export function turned({ yaw, pitch }, right, down) {
  return { yaw: yaw - right, pitch: Math.max(-90, Math.min(90, pitch + down)) };
}

export function boundsOf(points, from, to) {
  const [low, high] = [Array(3).fill(Infinity), Array(3).fill(-Infinity)];
  for (let i = 3 * from; i < 3 * to; i++) {
    low[i % 3] = Math.min(low[i % 3], points[i]);
    high[i % 3] = Math.max(high[i % 3], points[i]);
  }
  return { centre: low.map((each, k) => (each + high[k]) / 2), size: low.map((each, k) => high[k] - each) };
}

// One view within a canvas: `box` is its left, top, width and height, and `scale` is in pixels per mm.
export class Cell {
  constructor(fields) {
    Object.assign(this, fields, axesOf(fields.camera));
    const [left, top, width, height] = this.box;
    this.x = left + width / 2 - this.scale * dot(this.right, this.centre, 0);
    this.y = top + height / 2 + this.scale * dot(this.up, this.centre, 0);
  }

  // Column, row, and nearness to the eye in mm.
  project(points, i = 0) {
    return [
      this.x + this.scale * dot(this.right, points, i),
      this.y - this.scale * dot(this.up, points, i),
      dot(this.eye, points, i),
    ];
  }

  contains(x, y) {
    const [left, top, width, height] = this.box;
    return x >= left && x < left + width && y >= top && y < top + height;
  }
}

// The one view of a brain that is turned by hand. Its scale stays as it turns; zoom closes in on `focus`.
export function freeCell(state, bounds, focus, width, height) {
  const centre = bounds.centre.map((each, k) => each + ((focus?.[k] ?? each) - each) * (1 - 1 / state.zoom));
  const scale = (0.88 * state.zoom * Math.min(width, height)) / Math.max(...bounds.size, 1);
  return new Cell({ camera: state.camera, hemisphere: state.hemisphere, box: [0, 0, width, height], centre, scale });
}
