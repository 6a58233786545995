// Which triangle shows at each pixel. This is found once per camera, after which a map is only a look-up.
// It needs no WebGL, which remote desktops and cluster nodes often lack.

export class Raster {
  constructor(width, height) {
    Object.assign(this, { width, height });
    this.corner = new Int32Array(width * height); // where the triangle starts in `triangles`, or -1
    this.first = new Float32Array(width * height); // barycentric weights
    this.second = new Float32Array(width * height);
    this.nearness = new Float32Array(width * height);
  }

  clear() {
    this.corner.fill(-1);
    this.nearness.fill(-Infinity);
  }

  // The triangles that face the eye and have their vertices in [from, to). `screen` holds Cell.project of each.
  draw(screen, triangles, from, to) {
    const { width, height, corner, first, second, nearness } = this;
    for (let t = 0; t < triangles.length; t += 3) {
      if (triangles[t] < from || triangles[t] >= to) continue;
      const a = 3 * triangles[t],
        b = 3 * triangles[t + 1],
        c = 3 * triangles[t + 2];
      const cx = screen[c],
        cy = screen[c + 1],
        cz = screen[c + 2];
      const ax = screen[a] - cx,
        ay = screen[a + 1] - cy,
        bx = screen[b] - cx,
        by = screen[b + 1] - cy;
      const area = ax * by - bx * ay;
      if (area >= 0) continue;
      const left = Math.max(0, Math.ceil(cx + Math.min(ax, bx, 0))),
        right = Math.min(width - 1, cx + Math.max(ax, bx, 0));
      const top = Math.max(0, Math.ceil(cy + Math.min(ay, by, 0))),
        bottom = Math.min(height - 1, cy + Math.max(ay, by, 0));
      const az = screen[a + 2] - cz,
        bz = screen[b + 2] - cz,
        inverse = 1 / area;
      for (let y = top; y <= bottom; y++) {
        for (let x = left; x <= right; x++) {
          const u = ((x - cx) * by - (y - cy) * bx) * inverse,
            v = ((y - cy) * ax - (x - cx) * ay) * inverse;
          if (u < -1e-4 || v < -1e-4 || u + v > 1.0001) continue;
          const pixel = y * width + x,
            z = cz + u * az + v * bz;
          if (z <= nearness[pixel]) continue;
          nearness[pixel] = z;
          corner[pixel] = t;
          first[pixel] = u;
          second[pixel] = v;
        }
      }
    }
  }

  // A value per vertex, spread over the pixels that are covered. The others get NaN.
  sample(triangles, perVertex, into) {
    const { corner, first, second } = this;
    for (let pixel = 0; pixel < corner.length; pixel++) {
      const t = corner[pixel];
      if (t < 0) {
        into[pixel] = NaN;
        continue;
      }
      const last = perVertex[triangles[t + 2]];
      into[pixel] =
        last + first[pixel] * (perVertex[triangles[t]] - last) + second[pixel] * (perVertex[triangles[t + 1]] - last);
    }
    return into;
  }

  // The vertex nearest to a pixel, or -1 off the surface.
  vertexAt(triangles, x, y) {
    const pixel = Math.round(y) * this.width + Math.round(x);
    if (!(this.corner[pixel] >= 0)) return -1;
    const weights = [this.first[pixel], this.second[pixel], 1 - this.first[pixel] - this.second[pixel]];
    return triangles[this.corner[pixel] + weights.indexOf(Math.max(...weights))];
  }

  shows([x, y, z]) {
    if (x < 0 || x >= this.width) return false;
    return z > this.nearness[Math.round(y) * this.width + Math.round(x)] - 2;
  }
}

export function normalsOf(points, triangles) {
  const normals = new Float32Array(points.length);
  for (let t = 0; t < triangles.length; t += 3) {
    const a = 3 * triangles[t],
      b = 3 * triangles[t + 1],
      c = 3 * triangles[t + 2];
    for (let k = 0; k < 3; k++) {
      const i = (k + 1) % 3,
        j = (k + 2) % 3;
      const part =
        (points[b + i] - points[a + i]) * (points[c + j] - points[a + j]) -
        (points[b + j] - points[a + j]) * (points[c + i] - points[a + i]);
      normals[a + k] += part;
      normals[b + k] += part;
      normals[c + k] += part;
    }
  }
  for (let i = 0; i < normals.length; i += 3) {
    const length = Math.hypot(normals[i], normals[i + 1], normals[i + 2]) || 1;
    for (let k = i; k < i + 3; k++) normals[k] /= length;
  }
  return normals;
}
