// A pair of axes on a canvas, and the few marks that the replay needs.
import { ticks } from "./ticks.js";

const MARGIN = { left: 28, right: 16, top: 8, bottom: 42 }; // the left one grows by its labels
const LONGEST_NAME = 36;

// A long name loses its middle, since names often differ only at the end.
const brief = (name) => (name.length > LONGEST_NAME ? `${name.slice(0, 17)}…${name.slice(-18)}` : name);

// The range that holds these values, with room to spare.
export function extent(values, spare = 0.08) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = (high - low) * spare || Math.abs(low) * spare || 1;
  return [low - room, high + room];
}

// Each axis is { range, name, isDate }.
export function chart(canvas, xAxis, yAxis) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui, sans-serif", fillStyle: "#475569" });
  Object.assign(pen, { strokeStyle: "#cbd5e1", textAlign: "center", textBaseline: "middle" });
  const widest = ({ marks }) => Math.max(0, ...marks.map(([, text]) => pen.measureText(text).width));

  const up = ticks(yAxis, 6);
  const [left, right] = [MARGIN.left + widest(up), width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const along = (value, [low, high], from, to) => from + ((value - low) / (high - low)) * (to - from);
  const place = ([x, y]) => [along(x, xAxis.range, left, right), along(y, yAxis.range, bottom, top)];

  const across = ticks(xAxis, 5);
  let taken = 0; // labels are left out where they would touch the one before, or be cut off
  for (const [x, text] of across.marks) {
    const [middle, half] = [place([x, 0])[0], widest(across) / 2];
    if (middle - half < taken || middle + half > width) continue;
    pen.fillText(text, middle, bottom + 13);
    pen.fillRect(middle, bottom, 1, 4);
    taken = middle + half + 10;
  }
  pen.fillText(brief(across.name), (left + right) / 2, bottom + 32, right - left);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(brief(up.name), -(top + bottom) / 2, 8, bottom - top);
  pen.restore();
  pen.textAlign = "right";
  for (const [y, text] of up.marks) pen.fillText(text, left - 5, place([0, y])[1]);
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
