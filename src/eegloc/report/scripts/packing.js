// Reads back what packing.py stored. Arrays are inflated when they are first needed.

import { byId } from "report/dom.js";

const TYPES = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  float32: Float32Array,
};
const blobs = JSON.parse(byId("blobs").textContent);
const arrays = new Map();

async function inflate({ blob, type }) {
  const text = atob(blobs[blob]);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const width = TYPES[type].BYTES_PER_ELEMENT;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let i = 0; i < count; i++) bytes[i * width + plane] = planes[plane * count + i];
  }
  return new TYPES[type](bytes.buffer);
}

const signed = (code) => (code >> 1) ^ -(code & 1);

class Matrix {
  constructor(fields) {
    Object.assign(this, fields);
    this.rank = this.axes.length / this.columns;
    this.steps = Float64Array.from(
      { length: 256 },
      (_, exponent) => this.step * 2 ** (-exponent / this.stepsPerOctave),
    );
  }

  times(vector) {
    const { rows, columns, codes, axes, steps, exponents } = this;
    const product = new Float32Array(rows);
    for (let axis = 0; axis < this.rank; axis++) {
      let weight = 0;
      for (let c = 0; c < columns; c++) weight += axes[axis * columns + c] * vector[c];
      for (let r = 0, at = axis * rows; r < rows; r++) product[r] += weight * signed(codes[at + r]);
    }
    for (let r = 0; r < rows; r++) product[r] *= steps[exponents[r]];
    return product;
  }

  column(index) {
    return this.times(Float32Array.from({ length: this.columns }, (_, c) => c === index));
  }

  row(index) {
    const { rows, columns, codes, axes } = this;
    const row = new Float32Array(columns);
    for (let axis = 0; axis < this.rank; axis++) {
      const weight = signed(codes[axis * rows + index]) * this.steps[this.exponents[index]];
      for (let c = 0; c < columns; c++) row[c] += weight * axes[axis * columns + c];
    }
    return row;
  }
}

// The same object, with typed arrays and matrices in place of their descriptions.
export async function unpack(spec) {
  if (spec === null || typeof spec !== "object" || Array.isArray(spec)) return spec;
  if ("blob" in spec) {
    if (!arrays.has(spec.blob)) arrays.set(spec.blob, inflate(spec));
    return arrays.get(spec.blob);
  }
  const entries = await Promise.all(Object.entries(spec).map(async ([key, value]) => [key, await unpack(value)]));
  return "exponents" in spec ? new Matrix(Object.fromEntries(entries)) : Object.fromEntries(entries);
}
