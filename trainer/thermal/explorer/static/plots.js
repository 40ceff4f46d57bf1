// The two charts, drawn on canvases.

const MARGIN = { left: 48, right: 12, top: 8, bottom: 34 };
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function extent(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = (high - low || 1) * 0.03;
  return [low - room, high + room];
}

function ticks([low, high]) {
  const rough = (high - low) / 7;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(6)));
}

class Chart {
  constructor(canvas, xRange, yRange) {
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this, { xRange, yRange, right: width - MARGIN.right, bottom: height - MARGIN.bottom });
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
  }

  x(value) {
    const [low, high] = this.xRange;
    return MARGIN.left + ((value - low) / (high - low)) * (this.right - MARGIN.left);
  }

  y(value) {
    const [low, high] = this.yRange;
    return this.bottom - ((value - low) / (high - low)) * (this.bottom - MARGIN.top);
  }

  /** Draws the grid and its labels. Whatever is drawn later stays inside it. */
  axes(xTitle) {
    const { pen } = this;
    Object.assign(pen, { font: "11px sans-serif", fillStyle: colour("muted"), textAlign: "center" });
    pen.fillText(xTitle, (MARGIN.left + this.right) / 2, this.bottom + 30);
    for (const value of ticks(this.xRange)) {
      pen.fillText(value, this.x(value), this.bottom + 14);
      this.upright(value, "line");
    }
    pen.textAlign = "right";
    for (const value of ticks(this.yRange)) {
      pen.fillText(value, MARGIN.left - 6, this.y(value) + 4);
      this.across(() => value, "line");
    }
    pen.beginPath();
    pen.rect(MARGIN.left, MARGIN.top, this.right - MARGIN.left, this.bottom - MARGIN.top);
    pen.clip();
  }

  line(points, name, lineWidth = 1) {
    Object.assign(this.pen, { strokeStyle: colour(name), lineWidth });
    this.pen.beginPath();
    for (const [x, y] of points) this.pen.lineTo(this.x(x), this.y(y));
    this.pen.stroke();
  }

  upright(x, name, lineWidth) {
    const ends = this.yRange.map((y) => [x, y]);
    this.line(ends, name, lineWidth);
  }

  across(heightAt, name, lineWidth) {
    const ends = this.xRange.map((x) => [x, heightAt(x)]);
    this.line(ends, name, lineWidth);
  }

  dots(points, fillStyle, size) {
    this.pen.fillStyle = fillStyle;
    for (const [x, y] of points) {
      this.pen.fillRect(this.x(x) - size / 2, this.y(y) - size / 2, size, size);
    }
  }
}

export function drawScatter(canvas, { points, line }, controls) {
  const [xs, ys] = [0, 1].map((side) => points.map((point) => point[side]));
  const chart = new Chart(canvas, extent(xs), extent(ys));
  chart.axes(`reflectance at ${controls.band_nm.toFixed(0)} nm`);
  const dropped = points.filter(([, , kept]) => !kept);
  const kept = points.filter(([, , kept]) => kept);
  chart.dots(dropped, "#9aa39d66", 3);
  chart.dots(kept, "#27714a88", 3);
  const shifted = (offset) => (x) => line.slope * x + line.intercept + offset;
  chart.across(shifted(0), "ink", 2);
  if (controls.above_c !== null) chart.across(shifted(controls.above_c), "warn");
  if (controls.below_c !== null) chart.across(shifted(-controls.below_c), "warn");
}

/** A click on the chart calls `choose` with the nearest band's number. */
export function drawCurve(canvas, { wavelengths_nm: nm, r, empty, selected, best }, choose) {
  const chart = new Chart(canvas, extent(nm), [-1, 1]);
  const bandWidth = Math.abs(chart.x(nm.at(-1)) - chart.x(nm[0])) / nm.length + 0.6;
  for (const emptyNm of nm.filter((_, band) => empty[band])) {
    chart.upright(emptyNm, "warn-soft", bandWidth);
  }
  chart.axes(empty.includes(true) ? "wavelength, nm (empty bands are shaded)" : "wavelength, nm");
  const points = nm.map((x, band) => [x, r[band]]);
  chart.across(() => 0, "muted");
  chart.line(points, "accent", 1.5);
  chart.upright(nm[selected], "focus", 2);
  chart.dots([points[best]], colour("bad"), 7);
  canvas.onclick = ({ offsetX }) => {
    const distances = nm.map((x) => Math.abs(chart.x(x) - offsetX));
    choose(distances.indexOf(Math.min(...distances)));
  };
}
