// Clicking matching points in the thermal picture and in the cube.

import { byId, el, fill } from "/common/dom.js";

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, ...children);
}

/** Shows a picture with numbered marks. Whole coordinates are pixels' centres. */
function drawPicker(node, href, { x, y, width, height }, marks, onPick) {
  const frame = { x: x - 0.5, y: y - 0.5, width, height };
  node.setAttribute("viewBox", Object.values(frame).join(" "));
  const image = svg("image", { href, ...frame });
  // On the node, because a redraw can replace the image between the press and the release.
  node.onclick = ({ clientX, clientY }) => {
    const spot = new DOMPoint(clientX, clientY).matrixTransform(node.getScreenCTM().inverse());
    const [across, down] = [(spot.x - frame.x) / width, (spot.y - frame.y) / height];
    if (Math.min(across, down) < 0 || Math.max(across, down) > 1) return;
    onPick([spot.x, spot.y].map((value) => Number(value.toFixed(1))));
  };
  const r = Math.max(width, height) / 70;
  const drawMark = ([cx, cy], index) => {
    const label = svg("text", { x: cx + r, y: cy - r, "font-size": 3 * r }, index + 1);
    return svg("g", {}, svg("circle", { cx, cy, r }), label);
  };
  fill(node, image, marks.map(drawMark));
}

/** Edits the pairs of one cube. `onChange` gets the whole list after each change. */
export class PointEditor {
  #half = {}; // The first click of a pair, by side.

  constructor(pictures, points, onChange) {
    Object.assign(this, { pictures, points, onChange });
    byId("clear").onclick = () => this.#set([]);
    this.draw();
  }

  draw(errors = []) {
    const { thermal, thermal_box, cube, box } = this.pictures;
    this.#drawSide("thermal", thermal, thermal_box, 0);
    this.#drawSide("cube", cube, box, 2);
    const rows = this.points.map((_, index) => this.#row(index, errors[index]));
    fill(byId("point-list"), rows);
  }

  #drawSide(side, href, box, column) {
    const marks = this.points.map((pair) => pair.slice(column, column + 2));
    if (this.#half[side]) marks.push(this.#half[side]);
    drawPicker(byId(`${side}-picker`), href, box, marks, (spot) => this.#pick(side, spot));
  }

  #row(index, error) {
    const onclick = () => this.#set(this.points.toSpliced(index, 1));
    return el(
      "tr",
      {},
      el("th", {}, `Pair ${index + 1}`),
      el("td", {}, error === undefined ? "" : `${error.toFixed(2)} px`),
      el("td", {}, el("button", { onclick, "aria-label": `Remove pair ${index + 1}` }, "×")),
    );
  }

  #pick(side, spot) {
    this.#half[side] = spot;
    const { thermal, cube } = this.#half;
    if (thermal && cube) this.#set([...this.points, [...thermal, ...cube]]);
    else this.draw();
  }

  #set(points) {
    this.#half = {};
    this.points = points;
    this.draw();
    this.onChange(points);
  }
}
