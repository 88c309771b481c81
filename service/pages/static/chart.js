// A pair of axes on a canvas, and the few marks that the replay needs.
const MARGIN = { left: 68, right: 16, top: 8, bottom: 42 };

export const short = (value, digits = 6) => {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size >= 1e7 || (size && size < 1e-4) ? rounded.toExponential() : String(rounded);
};

// The range that holds these values, with room to spare.
export function extent(values, spare = 0.08) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = (high - low) * spare || Math.abs(low) * spare || 1;
  return [low - room, high + room];
}

function ticks([low, high], most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: most + 1 }, (_, n) => (first + n) * step).filter((v) => v <= high);
}

export function chart(canvas, xRange, yRange, [xName, yName], xText = (x) => short(x, 12)) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const along = (value, [low, high], from, to) => from + ((value - low) / (high - low)) * (to - from);
  const place = ([x, y]) => [along(x, xRange, left, right), along(y, yRange, bottom, top)];

  Object.assign(pen, { font: "12px system-ui, sans-serif", fillStyle: "#475569" });
  Object.assign(pen, { strokeStyle: "#cbd5e1", textAlign: "center", textBaseline: "middle" });
  for (const x of ticks(xRange, 4)) pen.fillText(xText(x), place([x, 0])[0], bottom + 12);
  pen.fillText(xName, (left + right) / 2, bottom + 32, right - left);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(yName, -(top + bottom) / 2, 8, bottom - top);
  pen.restore();
  pen.textAlign = "right";
  for (const y of ticks(yRange, 6)) pen.fillText(short(y, 12), left - 5, place([0, y])[1], left - 22);
  pen.beginPath();
  pen.rect(left, top, right - left, bottom - top);
  pen.stroke();
  pen.clip();

  return {
    line(points, strokeStyle, lineWidth) {
      Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" });
      pen.beginPath();
      for (const point of points) pen.lineTo(...place(point));
      pen.stroke();
    },
    dots(points, fillStyle, radius) {
      pen.fillStyle = fillStyle;
      for (const point of points) {
        pen.beginPath();
        pen.arc(...place(point), radius, 0, 2 * Math.PI);
        pen.fill();
      }
    },
  };
}
