// How the rows are spread over a measure, with the edges of a policy's bands to drag.

import { figure, svg } from "./core.js";

const N_BARS = 60;
const N_TICKS = 4;
const KEYS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

export const bandColour = (place) => `band-${place % 5}`;
const at = (share) => `${100 * share}%`;

export class BandChart {
  /** `onMove(place, value)` hears of an edge as it moves, and `onRest()` once it is let go. */
  constructor(canvas, onMove, onRest) {
    Object.assign(this, { canvas, onMove, onRest, handles: [] });
    this.plot = canvas.appendChild(svg("g", { "aria-hidden": "true" }));
  }

  /** `steps` are the preview's `distribution`. */
  show(steps, measure, edges) {
    if (measure === "probability") edges = edges.map((edge) => Math.min(Math.max(edge, 0), 1));
    const ends = [...steps.map((step) => step.from), ...edges];
    // Most risks are small, and a square root gives them room.
    const power = measure === "probability" ? 0.5 : 1;
    const [least, most] = measure === "probability" ? [0, Math.max(...ends, 0.01)] : [Math.min(...ends), Math.max(...ends)];
    const spare = (most - least) / N_BARS || 1;
    const [low, high] = measure === "probability" ? [0, Math.min(most + 3 * spare, 1)] : [least - spare, most + spare];
    this.shareOf = (value) => ((value - low) / (high - low)) ** power;
    this.valueAt = (share) => {
      const value = low + (high - low) * Math.min(Math.max(share, 0), 1) ** (1 / power);
      const decimals = measure === "score" ? 0 : 1 - Math.floor(Math.log10(measure === "probability" ? value || 1 : (high - low) / 10));
      return decimals > 0 ? Number(value.toFixed(Math.min(decimals, 100))) : Math.round(value / 10 ** -decimals) * 10 ** -decimals;
    };
    Object.assign(this, { steps, low, high });
    this.draw(edges);
  }

  draw(edges) {
    this.edges = edges;
    if (!this.steps) return;
    const stacks = Array.from({ length: N_BARS }, () => edges.map(() => 0).concat(0));
    for (const { from, rows } of this.steps) {
      stacks[Math.min(Math.floor(this.shareOf(from) * N_BARS), N_BARS - 1)][edges.filter((edge) => from >= edge).length] += rows;
    }
    const tallest = Math.max(...stacks.map((stack) => stack.reduce((a, b) => a + b)));
    const bars = stacks.flatMap((stack, bar) => {
      let top = 1;
      const place = { x: at((bar + 0.05) / N_BARS), width: at(0.9 / N_BARS) };
      return stack.map((rows, band) => rows > 0 && svg("rect", { class: `bar ${bandColour(band)}`, ...place, y: at((top -= rows / tallest)), height: at(rows / tallest) }));
    });
    const ticks = Array.from({ length: N_TICKS + 1 }, (_, tick) => this.valueAt(tick / N_TICKS));
    const labels = ticks.map((value) => svg("text", { x: at(this.shareOf(value)), y: "100%", dy: 17 }, figure(value)));
    this.plot.replaceChildren(...bars.filter(Boolean), svg("line", { class: "axis", x2: "100%", y1: "100%", y2: "100%" }), ...labels);
    // The handles are kept, since one may be held or have the focus.
    while (this.handles.length > edges.length) this.handles.pop().remove();
    edges.forEach((edge, place) => {
      const handle = (this.handles[place] ??= this.canvas.appendChild(this.handle(place)));
      const values = { x: at(this.shareOf(edge)), "aria-valuenow": edge, "aria-valuemin": this.low, "aria-valuemax": this.high };
      for (const [name, value] of Object.entries(values)) handle.setAttribute(name, value);
      handle.lastChild.textContent = figure(edge);
    });
  }

  handle(place) {
    const move = (value) => {
      const isInOrder = value > (this.edges[place - 1] ?? this.low) && value < (this.edges[place + 1] ?? Infinity);
      if (isInOrder && value !== this.edges[place]) this.onMove(place, value);
    };
    const listeners = {
      onpointerdown: (event) => event.currentTarget.setPointerCapture(event.pointerId),
      onpointermove: (event) => {
        const { left, width } = this.canvas.getBoundingClientRect();
        if (event.currentTarget.hasPointerCapture(event.pointerId)) move(this.valueAt((event.clientX - left) / width));
      },
      onlostpointercapture: () => this.onRest(),
      onkeydown: (event) => {
        if (!(event.key in KEYS)) return;
        event.preventDefault();
        const shares = Array.from({ length: N_BARS }, (_, step) => this.shareOf(this.edges[place]) + (KEYS[event.key] * (step + 1)) / 200);
        move(shares.map(this.valueAt).find((value) => (value - this.edges[place]) * KEYS[event.key] > 0));
      },
      onkeyup: (event) => event.key in KEYS && this.onRest(),
    };
    return svg(
      "svg",
      { class: "edge", role: "slider", tabindex: 0, "aria-label": `Edge ${place + 1}`, ...listeners },
      svg("rect", { x: -12, width: 24, height: "100%" }),
      svg("line", { y2: "100%" }),
      svg("circle", { cy: "50%", r: 8 }),
      svg("text", { y: -5 }),
    );
  }
}
