// The picture under a map's pins. Without tiles, the venues themselves trace the streets.

import { clamp, lengthText, roundLength } from "./view.js";

const BLOCK_METRES = 45;
const MAX_TILES = 400;
const PIXELS_PER_NAME = 16_000;
const tiles = new Map();

export function paint(canvas, view, scene) {
  const ratio = devicePixelRatio;
  canvas.width = view.width * ratio;
  canvas.height = view.height * ratio;
  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  pen.scale(ratio, ratio);
  pen.font = `11px ${style.fontFamily}`;
  pen.lineJoin = "round";

  const size = view.size;
  const dots = [];
  for (const venue of scene.venues) {
    const [x, y] = view.pixel(venue, size);
    if (x > -80 && y > -80 && x < view.width + 80 && y < view.height + 80)
      dots.push({ x, y, venue });
  }
  if (scene.tiles) paintTiles(pen, view, scene);
  else paintLand(pen, dots, clamp(BLOCK_METRES / view.metresPerPixel, 7, 80), colour("land"));
  if (scene.you) paintRings(pen, view, view.pixel(scene.you), colour);
  // A crowded view gets smaller and paler dots, so that the pins and names still stand out.
  const room = Math.sqrt((view.width * view.height) / dots.length);
  const radius = clamp(Math.min((view.zoom - 11.5) * 0.6, room / 5), 1.1, 3.6);
  pen.globalAlpha = clamp(room / 14, 0.5, 1);
  for (const { x, y, venue } of dots.toReversed()) {
    pen.fillStyle = scene.colours[venue.kind + 1];
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.globalAlpha = 1;
  if (!scene.tiles && view.zoom > 12) paintNames(pen, view, dots, scene.taken, colour);
}

function paintLand(pen, dots, radius, colour) {
  // One disc for each small cell, however many venues it holds.
  const cells = new Map();
  const cell = (pixel) => Math.floor((4 * pixel) / radius);
  for (const dot of dots) cells.set(cell(dot.x) * 65_536 + cell(dot.y), dot);
  pen.fillStyle = colour;
  for (const { x, y } of cells.values()) {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  }
}

function paintRings(pen, view, [x, y], colour) {
  const step = roundLength((Math.min(view.width, view.height) / 3) * view.metresPerPixel);
  pen.textAlign = "center";
  for (const metres of [step, 2 * step, 3 * step]) {
    const radius = metres / view.metresPerPixel;
    pen.strokeStyle = colour("ring");
    pen.lineWidth = 1;
    pen.setLineDash([3, 5]);
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.stroke();
    pen.setLineDash([]);
    write(pen, lengthText(metres), x, y - radius + 4, colour("you"), colour("ground"));
  }
}

/** The best known venues' names, as many as fit without touching each other or a pin. */
function paintNames(pen, view, dots, taken, colour) {
  const boxes = [...taken];
  const most = boxes.length + (view.width * view.height) / PIXELS_PER_NAME;
  pen.textAlign = "left";
  for (const { x, y, venue } of dots.slice(0, 1500)) {
    if (boxes.length > most) break;
    const text = venue.name.length > 24 ? `${venue.name.slice(0, 23)}…` : venue.name;
    const box = [x - 14, y - 16, x + 20 + pen.measureText(text).width, y + 16];
    const inside = box[0] > 0 && box[1] > 0 && box[2] < view.width && box[3] < view.height;
    const hits = (other) =>
      box[0] < other[2] && other[0] < box[2] && box[1] < other[3] && other[1] < box[3];
    if (!text || !inside || boxes.some(hits)) continue;
    boxes.push(box);
    write(pen, text, x + 6, y + 4, colour("muted"), colour("land"));
  }
}

function write(pen, text, x, y, ink, halo) {
  pen.strokeStyle = halo;
  pen.lineWidth = 3;
  pen.strokeText(text, x, y);
  pen.fillStyle = ink;
  pen.fillText(text, x, y);
}

function paintTiles(pen, view, { tiles: template, redraw }) {
  const z = Math.min(Math.round(view.zoom), 19);
  const count = 2 ** z;
  const side = view.size / count;
  const [left, top] = view.pixel({ x: 0, y: 0 });
  for (
    let x = Math.max(Math.floor(-left / side), 0);
    x < count && left + x * side < view.width;
    x++
  ) {
    for (
      let y = Math.max(Math.floor(-top / side), 0);
      y < count && top + y * side < view.height;
      y++
    ) {
      const image = tile(template.replace("{z}", z).replace("{x}", x).replace("{y}", y), redraw);
      if (image.naturalWidth)
        pen.drawImage(image, left + x * side, top + y * side, side + 0.5, side + 0.5);
    }
  }
}

function tile(src, onload) {
  if (!tiles.has(src)) {
    // Tile hosts ask to know which site is calling.
    tiles.set(src, Object.assign(new Image(), { referrerPolicy: "origin", onload, src }));
    if (tiles.size > MAX_TILES) tiles.delete(tiles.keys().next().value);
  }
  return tiles.get(src);
}
