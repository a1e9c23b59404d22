/** The labelling tools: what a click or a drag on the photo means, and the marks that show it at once. */

import { button, clamp, fill, make, setVariables, svg } from "./dom.js";

const TOOLS = {
  object: [
    "Object",
    "O",
    "Click an object, or drag a box round it. More clicks add to it, and Shift-clicks take away.",
  ],
  away: ["Take away", "T", "Click on what does not belong to the object."],
  brush: ["Brush", "B", "Paint thin things, or sky and road. A stroke inside each is enough to learn from."],
  eraser: ["Eraser", "E", "Make pixels unlabelled again."],
  move: ["Move", "M", "Drag the photo. The middle button and two fingers do that with any tool."],
};
const RIGHT_BUTTON = 2;
const BRUSH = { least: 2, usual: 14, most: 120 };

export class Tools {
  tool = "object";
  /** The index of the class in hand. */
  label = 0;
  /** The object that is being outlined, as the server takes it. */
  prompt = null;
  overlay = svg("svg", { class: "framed sketch", "aria-hidden": true });
  #marks = svg("g", {});
  #traced = svg("g", { class: "traced" });
  #buttons = Object.entries(TOOLS).map(([tool, [title, key]]) => {
    const element = button(title, () => this.choose(tool));
    element.title = `${title} (${key})`;
    return Object.assign(element, { tool, key: key.toLowerCase() });
  });
  #size = make("input", { type: "range", min: BRUSH.least, max: BRUSH.most, value: BRUSH.usual });

  /** `send` takes an edit, and resolves when it is on show. `colour` gives a class's. */
  constructor({ send, colour, onChange }) {
    Object.assign(this, { send, colour, onChange });
    this.#size.addEventListener("input", () => this.#refresh());
    this.sizeControl = make("label.opacity", {}, "Size", this.#size);
    this.done = button("Next object", () => this.finish());
    this.done.title = "Leave this outline as it is, and begin another (Esc)";
    const choice = make("div.choice", { role: "group", "aria-label": "Tool" }, this.#buttons);
    this.element = make("div.toolbar", {}, choice, this.done, this.sizeControl);
    this.overlay.append(this.#traced, this.#marks);
  }

  attach(viewer) {
    this.viewer = viewer;
    this.stage = viewer.panes[0].stage;
    this.stage.querySelector(".mask").after(this.overlay);
    this.stage.addEventListener("contextmenu", (event) => event.preventDefault());
    this.#refresh();
  }

  get advice() {
    return TOOLS[this.tool][2];
  }

  choose(tool) {
    this.tool = tool;
    this.resume(this.#paints ? null : this.prompt);
  }

  useClass(label) {
    this.label = label;
    if (this.tool === "eraser") this.tool = "brush";
    this.finish();
  }

  finish() {
    if (this.tool === "away") this.tool = "object";
    this.resume(null);
  }

  /** Go on with an object, or with none. */
  resume(prompt) {
    this.prompt = prompt;
    this.#refresh();
  }

  /** Show an object's `contours`, while its label is being saved. */
  trace(contours) {
    const polygons = contours.map((points) => svg("polygon", { points: this.#onOverlay(points) }));
    fill(this.#traced, polygons);
  }

  /** Whether the key is one of the tools'. */
  press(key) {
    const chosen = this.#buttons.find((element) => element.key === key);
    if (chosen) this.choose(chosen.tool);
    else if (key === "escape") this.finish();
    else if (key === "[" || key === "]") {
      const size = this.#size.valueAsNumber;
      this.#size.value = key === "]" ? Math.ceil(size * 1.3) : Math.floor(size / 1.3);
      this.#refresh();
    } else return false;
    return true;
  }

  pick(point, event) {
    if (!point) this.finish();
    else if (this.#paints) this.#stroke(point).end();
    else if (this.tool !== "move") {
      const inside = this.tool === "object" && !event.shiftKey && event.button !== RIGHT_BUTTON;
      const prompt = this.prompt ?? this.#newPrompt();
      this.#outline({ ...prompt, clicks: [...prompt.clicks, { ...point, inside }] });
    }
  }

  drag(start) {
    if (this.#paints) return this.#stroke(start);
    return this.tool === "object" ? this.#box(start) : null;
  }

  get #paints() {
    return this.tool === "brush" || this.tool === "eraser";
  }

  #newPrompt() {
    return { kind: "prompt", token: Math.random().toString(36).slice(2), label: this.label, clicks: [], box: null };
  }

  #outline(prompt) {
    this.resume(prompt);
    this.send(prompt);
  }

  #stroke(start) {
    const label = this.tool === "brush" ? this.label : null;
    const width = Math.min(1, this.#size.valueAsNumber / this.overlay.getBoundingClientRect().width);
    const [across] = this.viewer.viewport.size;
    const stroke = label === null ? "white" : this.colour(label);
    const line = svg("polyline", { stroke, "stroke-width": width * across });
    const points = [];
    const move = ({ x, y }) => {
      points.push([clamp(x, -1, 2), clamp(y, -1, 2)]);
      line.setAttribute("points", this.#onOverlay([points[0], ...points]));
    };
    move(start);
    this.overlay.append(line);
    const cancel = () => line.remove();
    return { move, cancel, end: () => this.send({ kind: "stroke", label, points, width }).then(cancel) };
  }

  #box(start) {
    const shape = svg("g", {});
    let box = null;
    const move = (point) => {
      const span = (axis) => [start[axis], point[axis]].map((at) => clamp(at, 0, 1)).sort((a, b) => a - b);
      const [[left, right], [top, bottom]] = [span("x"), span("y")];
      box = { left, top, right, bottom };
      fill(shape, rectangle(box));
    };
    const end = () => {
      shape.remove();
      if (box.left < box.right && box.top < box.bottom) this.#outline({ ...this.#newPrompt(), box });
    };
    this.overlay.append(shape);
    return { move, end, cancel: () => shape.remove() };
  }

  #onOverlay(points) {
    const [across, down] = this.viewer.viewport.size;
    return points.map(([x, y]) => `${x * across},${y * down}`).join(" ");
  }

  #refresh() {
    for (const element of this.#buttons) element.setAttribute("aria-pressed", element.tool === this.tool);
    this.sizeControl.hidden = !this.#paints;
    this.done.hidden = this.#paints;
    this.done.disabled = !this.prompt;
    this.stage.dataset.tool = this.tool;
    setVariables(this.stage, { brush: `${this.#size.value}px` });
    this.overlay.setAttribute("viewBox", `0 0 ${this.viewer.viewport.size.join(" ")}`);
    const { clicks = [], box = null } = this.prompt ?? {};
    fill(this.#marks, box && rectangle(box), clicks.flatMap(dot));
    this.onChange();
  }
}

function rectangle({ left, top, right, bottom }) {
  return svg("rect", {
    x: percent(left),
    y: percent(top),
    width: percent(right - left),
    height: percent(bottom - top),
  });
}

/** Lines of no length with round ends, which keep their size at any zoom. */
function dot({ x, y, inside }) {
  const at = { x1: percent(x), x2: percent(x), y1: percent(y), y2: percent(y) };
  return [svg("line", { ...at, class: "rim" }), svg("line", { ...at, class: inside ? "inside" : "outside" })];
}

function percent(fraction) {
  return `${100 * fraction}%`;
}
