// The part of the world that a map shows, in Web Mercator: the world is the unit square.

const EQUATOR_METRES = 40_075_017;
const RADIANS = Math.PI / 180;
const MIN_ZOOM = 1;
const MAX_ZOOM = 19.5;
/** The pixels that the map's buttons take at its right. */
export const CONTROLS = 56;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function project({ lat, lon }) {
  const y = Math.asinh(Math.tan(clamp(lat, -85, 85) * RADIANS)) / (2 * Math.PI);
  return { x: lon / 360 + 0.5, y: 0.5 - y };
}

export class View {
  x = 0.5;
  y = 0.5;
  zoom = 14;
  width = 1;
  height = 1;

  /** The world's width in pixels. */
  get size() {
    return 256 * 2 ** this.zoom;
  }

  get metresPerPixel() {
    const { lat } = this.placeAt(this.width / 2, this.height / 2);
    return (EQUATOR_METRES * Math.cos(lat * RADIANS)) / this.size;
  }

  pixel({ x, y }, size = this.size) {
    return [(x - this.x) * size + this.width / 2, (y - this.y) * size + this.height / 2];
  }

  placeAt(left, top) {
    const x = this.x + (left - this.width / 2) / this.size;
    const y = this.y + (top - this.height / 2) / this.size;
    const lat = Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) / RADIANS;
    return { lat, lon: clamp((x - 0.5) * 360, -180, 180) };
  }

  shows(place, margin = 24) {
    const [left, top] = this.pixel(project(place));
    return (
      left > margin && top > margin && left < this.width - margin && top < this.height - margin
    );
  }

  pan(left, top) {
    this.x = clamp(this.x + left / this.size, 0, 1);
    this.y = clamp(this.y + top / this.size, 0, 1);
  }

  /** Zoom, keeping one pixel where it is. */
  zoomBy(steps, left = this.width / 2, top = this.height / 2) {
    const [across, down] = [left - this.width / 2, top - this.height / 2];
    this.pan(across, down);
    this.zoom = clamp(this.zoom + steps, MIN_ZOOM, MAX_ZOOM);
    this.pan(-across, -down);
  }

  /** Show all the places, clear of the controls and of the `covered` pixels at the bottom. */
  fit(places, covered, closest = 17) {
    const points = places.map(project);
    const zooms = [
      ["x", this.width - CONTROLS],
      ["y", this.height - covered],
    ].map(([axis, pixels]) => {
      const values = points.map((point) => point[axis]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      this[axis] = (low + high) / 2;
      return Math.log2((0.72 * pixels) / 256 / (high - low));
    });
    this.zoom = clamp(Math.min(...zooms), MIN_ZOOM, closest);
    this.pan(CONTROLS / 2, covered / 2);
  }
}

/** The largest of 1, 2, 5, 10, 20, … that is no more than a length. */
export function roundLength(metres) {
  const power = 10 ** Math.floor(Math.log10(metres));
  return [5, 2, 1].find((step) => step * power <= metres) * power;
}

export const lengthText = (metres) => (metres < 1000 ? `${metres} m` : `${metres / 1000} km`);
