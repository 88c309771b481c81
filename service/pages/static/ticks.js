// Where an axis has its ticks, and labels that tell them apart.
const DAY = 864e5;
const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];

export const short = (value, digits = 6) => {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size >= 1e7 || (size && size < 1e-4) ? rounded.toExponential() : String(rounded);
};

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function multiples(step, [low, high], most) {
  const first = Math.ceil(low / step);
  return Array.from({ length: most + 1 }, (_, n) => (first + n) * step).filter((v) => v <= high);
}

// At most `most` + 1 of [value, label], and the axis's name with any day that the labels leave out.
export function ticks({ range, name, isDate }, most) {
  const least = (range[1] - range[0]) / most;
  const iso = (days) => new Date(Math.round(days * DAY)).toJSON();
  if (!isDate || range.some((end) => iso(end)?.length !== 24)) {
    const step = roundStep(least);
    const size = Math.max(...range.map(Math.abs));
    const digits = Math.min(Math.ceil(Math.log10(size / step)) + 2 || 6, 17);
    return { name, marks: multiples(step, range, most).map((v) => [v, short(v, Math.max(digits, 1))]) };
  }
  const seconds = least * 86400;
  const clockStep = seconds < 1 ? roundStep(Math.max(seconds, 1e-3)) : CLOCK_STEPS.find((s) => s >= seconds);
  const values = multiples(clockStep ? clockStep / 86400 : roundStep(Math.max(least, 1)), range, most);
  if (!clockStep) return { name, marks: values.map((v) => [v, iso(v).slice(0, 10)]) };
  const isOneDay = new Set(values.map((v) => iso(v).slice(0, 10))).size === 1;
  const [from, to] = [isOneDay ? 11 : 5, clockStep >= 60 ? 16 : clockStep >= 1 ? 19 : 23];
  return {
    name: `${name} (${iso(values[0] ?? range[0]).slice(0, from - 1)})`,
    marks: values.map((v) => [v, iso(v).slice(from, to).replace("T", " ")]),
  };
}
