// Replay a straight line's training: the line over the points, and its path over the loss.
import { chart, extent } from "./chart.js";
import { short } from "./ticks.js";

const [DATA, EXACT, DESCENT, CONTOUR] = ["#64748bb0", "#0f766e", "#ea580c", "#94a3b880"];
const section = document.getElementById("replay");
const [button, slider, output] = ["button", "input", "output"].map((s) => section.querySelector(s));
const { x, y, axes, hasIntercept, pivot, offset, variance, exact, path } =
  JSON.parse(section.dataset.training);
const spots = path.map((row) => row.slice(2));
const last = path.length - 1;

const height = ([slope, level], at) => level + slope * (at - pivot);
// How far the loss is above its least, at a slope and a level.
const excess = ([slope, level]) =>
  variance * (slope - exact[0]) ** 2 + (level - exact[1] + offset * (slope - exact[0])) ** 2;
// A diverging path leaves the picture, rather than shrinking the rest to a dot.
const framed = [exact, ...spots.filter((spot) => excess(spot) <= 400 * excess(spots[0]))];

// Returns whether the descent's line is in the picture.
function drawLine(step) {
  const ends = extent(x);
  // Leave room for the start and the end, unless they would dwarf the data.
  const [low, high] = extent(y, 1.5);
  const wanted = [spots[0], spots[last]].flatMap((spot) => ends.map((at) => height(spot, at)));
  const view = extent([...y, ...wanted.filter((value) => low < value && value < high)]);
  const plot = chart(section.querySelector("#line"), { ...axes[0], range: ends }, { ...axes[1], range: view });
  plot.dots(x.map((at, row) => [at, y[row]]), DATA, x.length < 20 ? 5 : x.length < 200 ? 3 : 2);
  plot.line(ends.map((at) => [at, height(exact, at)]), EXACT, 3.5);
  const heights = ends.map((at) => height(spots[step], at));
  plot.line(ends.map((at, end) => [at, heights[end]]), DESCENT, 2);
  return Math.max(...heights) > view[0] && Math.min(...heights) < view[1];
}

function contour(rise) {
  const [reach, spread] = [Math.sqrt(rise), Math.sqrt(variance) || 1e-9];
  return Array.from({ length: 361 }, (_, degrees) => {
    const angle = (degrees * Math.PI) / 180;
    const slope = (reach * Math.cos(angle)) / spread;
    return [exact[0] + slope, exact[1] + reach * Math.sin(angle) - offset * slope];
  });
}

function drawContours(step) {
  const canvas = section.querySelector("#contours");
  const [slopes, levels] = [0, 1].map((axis) => extent(framed.map((spot) => spot[axis]), 0.3));
  // Without an intercept the loss depends on the slope alone: its curve stands for the contours.
  const shown = hasIntercept ? (spot) => spot : ([slope]) => [slope, excess([slope, 0])];
  const level = pivot ? "height at the mean of x" : "intercept";
  const view = hasIntercept ? levels : extent(framed.map((spot) => shown(spot)[1]));
  const name = hasIntercept ? level : "loss above the least";
  const plot = chart(canvas, { name: "slope", range: slopes }, { name, range: view });
  if (hasIntercept) {
    const highest = Math.max(...slopes.flatMap((s) => levels.map((l) => excess([s, l]))));
    for (let ring = 1; ring <= 12; ring++) plot.line(contour(highest * (ring / 12) ** 3), CONTOUR, 1);
  } else {
    const across = Array.from({ length: 81 }, (_, n) => slopes[0] + (n / 80) * (slopes[1] - slopes[0]));
    plot.line(across.map((slope) => shown([slope])), CONTOUR, 1.5);
  }
  plot.dots([shown(exact)], EXACT, 6);
  plot.line(spots.slice(0, step + 1).map(shown), DESCENT, 1.5);
  plot.dots([shown(spots[step])], DESCENT, 4);
}

function draw() {
  const step = Number(slider.value);
  const [iteration, loss, slope] = path[step];
  const isSeen = drawLine(step);
  if (variance !== null) drawContours(step);
  output.textContent = `Step ${iteration.toLocaleString()}: slope ${short(slope)}, intercept ` +
    `${short(height(spots[step], 0))}, loss ${short(loss)}. Orange is the descent` +
    `${isSeen ? "" : ", whose line is outside the picture"}, and green is exact.`;
}

let timer = null;

function pause() {
  clearTimeout(timer);
  [timer, button.textContent] = [null, "Play"];
}

// Early steps, where most happens, go by one at a time.
function play(step) {
  slider.value = step;
  draw();
  if (step >= last) return pause();
  const next = Math.min(step + 1 + Math.floor(step / 30), last);
  timer = setTimeout(play, Math.max(30, 500 / (step + 1)), next);
  button.textContent = "Pause";
}

// Without a variance the loss is no quadratic, and ellipses would not be its contours.
if (variance === null) section.querySelector("#contours").remove();
section.hidden = last < 0;
if (!section.hidden) {
  slider.max = last;
  slider.value = last;
  slider.oninput = () => { pause(); draw(); };
  button.onclick = () => (timer ? pause() : play(Number(slider.value) % (last || 1)));
  addEventListener("resize", draw);
  draw();
}
