// A tree to pan, zoom and fold. Only what is in sight is in the document, so its size hardly matters.

import { el } from "./core.js";
import { withSets } from "./sets.js";
import { BOX, COLUMN, END_LABEL, LINE, layOut, lineage, opening } from "./tree_layout.js";
import { Shapes } from "./tree_shapes.js";

const ZOOM = { least: 0.008, far: 0.35, readable: 0.7, fitted: 1.1, most: 2.5, step: 1.3 };
const ENDS_AT_FIRST = 8;
const MARGIN = 14;
const DRAG_FROM = 4;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class TreeView {
  /** `onChoice` hears of each node that is chosen. */
  constructor(card, about, onChoice) {
    this.canvas = card.querySelector(".tree");
    this.caption = card.querySelector("#node-caption");
    this.steps = card.querySelector("#node-path");
    this.about = about;
    this.onChoice = onChoice;
    this.card = card;
    this.view = { x: 0, y: 0, zoom: 1 };
    this.drawn = { branches: new Map(), boxes: new Map() };
  }

  show(nodes, tree) {
    if (!this.nodes) this.listen();
    this.nodes = nodes;
    this.source = { address: this.about.address, tree };
    this.leafOf = new Map(nodes.filter((node) => node.rule).map((node) => [node.rule, node.id]));
    this.shapes = new Shapes(nodes, this.about);
    this.shares = new Map();
    this.select(nodes[0]);
    this.foldBack();
  }

  foldBack() {
    this.open = opening(this.nodes, this.shares.size > ENDS_AT_FIRST ? 0 : ENDS_AT_FIRST);
    for (const id of this.shares.keys()) this.open.add(id);
    this.arrange();
    this.frame(this.shares.size ? this.selected : this.nodes[0]);
  }

  /** Lights the way to each of `reached`, a list of `{rule, weight}`. */
  light(reached) {
    this.shares = new Map();
    for (const { rule, weight } of reached) {
      for (const { id } of lineage(this.nodes, this.leafOf.get(rule))) {
        this.shares.set(id, (this.shares.get(id) ?? 0) + weight);
      }
    }
    if (!reached.length) return this.arrange();
    this.select(this.nodes[this.leafOf.get(reached[0].rule)]);
    this.foldBack();
    this.bringIntoSight(this.selected);
  }

  goToRule(rule) {
    const way = [...lineage(this.nodes, this.leafOf.get(rule))];
    for (const { id } of way) this.open.add(id);
    this.select(way[0]);
    this.arrange();
    this.view.zoom = Math.max(this.view.zoom, ZOOM.readable);
    this.bringIntoSight(way[0]);
    this.canvas.focus();
  }

  select(node) {
    this.selected = node;
    this.way = new Set(node.id ? lineage(this.nodes, node.id) : []);
    this.caption.textContent = this.shapes.describe(node);
    this.steps.replaceChildren(...this.shapes.path(node).map(({ text }) => el("li", {}, ...withSets(text, this.source))));
    this.redraw();
  }

  choose(node) {
    this.select(node);
    this.onChoice(node);
  }

  toggle(node) {
    if (!this.open.delete(node.id)) this.open.add(node.id);
    this.arrangeAround(node);
  }

  /** The node keeps its place on the screen while the others move. */
  arrangeAround(node) {
    const before = this.layout.y[node.id];
    this.arrange();
    this.pan(0, (before - this.layout.y[node.id]) * this.view.zoom);
  }

  arrange() {
    this.layout = layOut(this.nodes, this.open);
    if (!this.layout.order.includes(this.selected)) this.select(this.nodes[0]);
    this.isStale = true;
    this.redraw();
  }

  /** Shows the whole tree if it can be read at that size, and else the part around this node. */
  frame(node, leastZoom = ZOOM.readable) {
    const { width, height } = this.canvas.getBoundingClientRect();
    const room = Math.min((width - 2 * MARGIN) / this.layout.width, (height - 2 * MARGIN) / this.layout.height);
    const zoom = clamp(room, leastZoom, ZOOM.fitted);
    const middle = this.layout.y[node.id];
    const spare = height - this.layout.height * zoom;
    const y = spare > 0 ? spare / 2 : clamp(height / 2 - middle * zoom, spare, 0);
    this.view = { zoom, x: Math.max(MARGIN, (width - this.layout.width * zoom) / 2), y };
    this.redraw();
  }

  /** Shows all of the tree. One of many hundred ends is first folded to those with most rows. */
  fit() {
    const mostEnds = Math.floor((this.canvas.getBoundingClientRect().height - 2 * MARGIN) / (LINE * ZOOM.least));
    if (this.layout.height > mostEnds * LINE) {
      this.open = opening(this.nodes, mostEnds / 2);
      for (const { id } of this.way) this.open.add(id);
      this.arrange();
    }
    this.frame(this.selected, ZOOM.least);
  }

  bringIntoSight(node) {
    const { width, height } = this.canvas.getBoundingClientRect();
    const { x, y, zoom } = this.view;
    const [left, top] = [x + node.depth * COLUMN * zoom, y + (this.layout.y[node.id] - LINE / 2) * zoom];
    this.pan(
      clamp(left, MARGIN, width - (BOX.width + END_LABEL) * zoom) - left,
      clamp(top, MARGIN, height - MARGIN - LINE * zoom) - top,
    );
  }

  pan(right, down) {
    this.view.x += right;
    this.view.y += down;
    this.redraw();
  }

  zoomBy(factor, pointer) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const [x, y] = pointer ? [pointer.clientX - left, pointer.clientY - top] : [width / 2, height / 2];
    const zoom = clamp(this.view.zoom * factor, ZOOM.least, ZOOM.most);
    const change = zoom / this.view.zoom;
    this.view = { zoom, x: x - (x - this.view.x) * change, y: y - (y - this.view.y) * change };
    this.redraw();
  }

  redraw() {
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      this.draw();
    });
  }

  draw() {
    const { width, height } = this.canvas.getBoundingClientRect();
    const { x, y, zoom } = this.view;
    const heights = this.layout.y;
    const [top, bottom] = [-y / zoom - LINE, (height - y) / zoom + LINE];
    const [first, last] = [-x / zoom / COLUMN - 2, (width - x) / zoom / COLUMN + 1];
    const columns = this.layout.order.filter(({ depth }) => depth >= first && depth <= last);
    const crosses = (a, b) => Math.max(heights[a], heights[b]) > top && Math.min(heights[a], heights[b]) < bottom;
    const isFar = zoom < ZOOM.far;
    if (isFar !== this.isFar) this.isStale = true;
    this.canvas.classList.toggle("is-far", isFar);
    this.fill(
      "branches",
      columns.filter(({ id, parent }) => id && crosses(id, parent)),
      (node) => this.shapes.branch(node, heights),
    );
    this.fill(
      "boxes",
      columns.filter(({ id }) => crosses(id, id)),
      (node) => this.shapes.box(node, heights, { isOpen: this.open.has(node.id), share: this.shares.get(node.id), isFar }),
    );
    [this.isStale, this.isFar] = [false, isFar];
    this.canvas.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    this.drawn.boxes.get(this.selected)?.setAttribute("aria-selected", true);
    if (this.drawn.boxes.has(this.selected)) this.canvas.setAttribute("aria-activedescendant", `node-${this.selected.id}`);
    else this.canvas.removeAttribute("aria-activedescendant");
    this.canvas.firstElementChild.setAttribute("transform", `translate(${x} ${y}) scale(${zoom})`);
  }

  /** Makes a layer hold the shapes of just these nodes, and keeps those that it has. */
  fill(name, nodes, shapeOf) {
    const [drawn, wanted, layer] = [this.drawn[name], new Set(nodes), this.canvas.querySelector(`.${name}`)];
    for (const [node, shape] of drawn) {
      if (!this.isStale && wanted.has(node)) continue;
      shape.remove();
      drawn.delete(node);
    }
    for (const node of nodes) {
      if (!drawn.has(node)) drawn.set(node, layer.appendChild(shapeOf(node)));
      drawn.get(node).classList.toggle("lit", this.shares.has(node.id));
      drawn.get(node).classList.toggle("on-way", this.way.has(node));
    }
  }

  listen() {
    const tools = {
      "+": () => this.zoomBy(ZOOM.step),
      "-": () => this.zoomBy(1 / ZOOM.step),
      0: () => this.fit(),
      "*": () => {
        this.open = new Set(this.nodes.keys());
        this.arrangeAround(this.selected);
      },
      "/": () => this.foldBack(),
    };
    for (const button of this.card.querySelectorAll("[data-key]")) {
      button.addEventListener("click", tools[button.dataset.key]);
    }
    this.canvas.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in tools) tools[event.key]();
      else if (event.shiftKey && event.key in ARROWS) this.pan(...ARROWS[event.key].map((step) => -80 * step));
      else if (!this.walk(event.key)) return;
      event.preventDefault();
    });
    this.canvas.addEventListener("wheel", (event) => {
      // Until the tree has been clicked, the wheel is the page's.
      if (!event.ctrlKey && document.activeElement !== this.canvas) return;
      event.preventDefault();
      this.zoomBy(ZOOM.step ** clamp(-event.deltaY / 100, -1, 1), event);
    });
    this.canvas.addEventListener("pointerdown", (event) => event.button === 0 && this.press(event));
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
  }

  /** A press is a drag once it has moved, and else a click. */
  press(down) {
    const pressed = new AbortController();
    const until = (name, listener) => this.canvas.addEventListener(name, listener, { signal: pressed.signal });
    let last = down;
    this.canvas.setPointerCapture(down.pointerId);
    until("pointermove", (move) => {
      const [right, lower] = [move.clientX - last.clientX, move.clientY - last.clientY];
      if (move.pointerId !== down.pointerId || (last === down && Math.hypot(right, lower) < DRAG_FROM)) return;
      this.pan(right, lower);
      last = move;
    });
    until("pointerup", () => {
      const node = this.nodes[down.target.closest(".node")?.dataset.node];
      if (last !== down || !node) return;
      this.choose(node);
      if (down.target.closest(".fold")) this.toggle(node);
    });
    until("lostpointercapture", () => pressed.abort());
  }

  /** Moves the selection as the arrows point on the screen. False for a key that means nothing here. */
  walk(key) {
    const node = this.selected;
    if (key === "Enter" || key === " ") {
      if (node.children.length) this.toggle(node);
    } else if (key === "ArrowRight") {
      if (node.children.length && !this.open.has(node.id)) this.toggle(node);
      this.choose(this.nodes[node.children[0] ?? node.id]);
    } else if (key === "ArrowLeft" || key === "Home") {
      this.choose(this.nodes[key === "Home" ? 0 : (node.parent ?? 0)]);
    } else if (key in ARROWS) {
      const column = this.layout.order.filter(({ depth }) => depth === node.depth);
      this.choose(column[column.indexOf(node) + ARROWS[key][1]] ?? node);
    } else return false;
    this.bringIntoSight(this.selected);
    return true;
  }
}
