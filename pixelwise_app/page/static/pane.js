/** One layer over the photo: the stage with its tags, cursor, pin and wipe, and the legend below. */

import { clamp, fill, icon, make, setVariables, svg } from "./dom.js";
import { position } from "./gestures.js";
import { Legend } from "./legend.js";

const KEYS = "Arrows move the cursor, Enter pins it, plus and minus zoom, and 0 shows the whole photo.";
const WIPE_KEYS = { ArrowLeft: -0.05, ArrowRight: 0.05, Home: -1, End: 1 };

export class Pane {
  layer = null;
  photo = make("img.framed", { alt: "", draggable: "false" });
  tint = make("canvas.tint.framed");
  outline = make("canvas.outline.framed");
  tags = make("div.tags.framed");
  cursor = make("div.cursor", { hidden: true });
  label = make("div.cursor-label", { hidden: true, role: "status" });
  marker = make("div.marker", { hidden: true });
  absent = make("p.absent");
  #painted = {};

  /** `actions` has the legend's callbacks, and `wipe`, which gets the divider's place from 0 to 1. */
  constructor({ title, text }, viewport, actions) {
    this.viewport = viewport;
    this.legend = new Legend(actions);
    this.stage = make(
      "div.stage",
      { tabindex: 0, role: "application", "aria-label": `${title}. ${KEYS}` },
      this.photo,
      make("div.mask", {}, this.tint, this.outline, this.tags),
    );
    this.divider = this.#divider(actions.wipe);
    this.stage.append(this.divider, this.marker, this.cursor, this.label, this.absent);
    const heading = make("div.pane-title", {}, make("h2", {}, title), make("p", {}, text));
    this.element = make("section.pane", {}, heading, this.stage, this.legend.element);
  }

  /** Without a `layer`, the stage shows only `message`. */
  show(photo, layer, message = "") {
    this.layer = layer;
    this.absent.textContent = layer ? "" : message;
    this.stage.classList.toggle("empty", !layer);
    this.stage.inert = !layer;
    if (layer) {
      if (this.photo.getAttribute("src") !== photo) this.photo.src = photo;
      this.legend.show(layer.legend);
    } else {
      this.photo.removeAttribute("src");
      this.legend.clear();
    }
  }

  paint(shown) {
    if (!this.layer) return;
    const selection = [...shown].join();
    this.layer.paint(this.tint, this.outline, shown, selection === this.#painted.selection && this.#painted.layer);
    this.#painted = { layer: this.layer, selection };
    this.legend.select(shown);
    const tags = this.layer.tags.filter((tag) => shown.has(tag.index));
    const { width, height } = this.layer;
    const lines = tags.filter((tag) => tag.target).map((tag) => this.#line(tag));
    const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true }, ...lines);
    fill(this.tags, drawing, ...tags.map((tag) => this.#tag(tag)));
  }

  /** Lay everything out for the viewport, the `hovered` and `pinned` points, and the `wipe`, each maybe null. */
  place({ hovered, pinned, wipe }) {
    if (!this.layer) return;
    const box = this.stage.getBoundingClientRect();
    const { fit, ...frame } = this.viewport.frame(box);
    const pixels = Object.entries({ ...frame, fit }).map(([name, value]) => [name, `${value}px`]);
    setVariables(this.stage, { ...Object.fromEntries(pixels), wipe: `${100 * (wipe ?? 0)}%` });
    this.stage.classList.toggle("zoomed", this.viewport.zoom > 1);
    this.divider.hidden = wipe === null;
    this.divider.setAttribute("aria-valuenow", Math.round(100 * wipe));
    this.#put(this.marker, box, pinned);
    this.#put(this.cursor, box, hovered);
    this.#name(box, hovered);
  }

  #put(element, box, point) {
    element.hidden = !point;
    if (!point) return;
    const { x, y } = this.viewport.toStage(box, point);
    element.style.translate = `${x}px ${y}px`;
  }

  /** The class at the cursor, beside it but inside the stage. */
  #name(box, point) {
    const row = point && this.layer.rowAt(point);
    this.legend.light(row?.index);
    this.label.hidden = !row;
    if (!row) return;
    if (this.label.textContent !== row.name) this.label.textContent = row.name;
    setVariables(this.label, { colour: row.background ? "transparent" : row.colour });
    const { x, y } = this.viewport.toStage(box, point);
    const { offsetWidth: width, offsetHeight: height } = this.label;
    const left = x + 14 + width < box.width ? x + 14 : Math.max(0, x - 14 - width);
    this.label.style.translate = `${left}px ${y - 12 - height > 0 ? y - 12 - height : y + 16}px`;
  }

  #tag({ index, text, size, box: [left, top, right, bottom] }) {
    const [x, y] = [(left + right) / 2 / this.layer.width, (top + bottom) / 2 / this.layer.height];
    const place = { "--x": x, "--y": y, "--size": size, "--across": right - left, "--down": bottom - top };
    return make("span.tag", { ...place, "--colour": this.layer.rows.get(index).colour }, text);
  }

  #line({ index, box: [left, top, right, bottom], target: [x2, y2] }) {
    const [x1, y1] = [(left + right) / 2, (top + bottom) / 2];
    return svg("line", { x1, y1, x2, y2, stroke: this.layer.rows.get(index).colour });
  }

  #divider(wipe) {
    const divider = make(
      "div.wipe.control",
      { hidden: true, tabindex: 0, role: "slider", "aria-label": "Photo on the left, mask on the right" },
      icon("wipe"),
    );
    divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
    divider.addEventListener("pointermove", (event) => {
      if (!divider.hasPointerCapture(event.pointerId)) return;
      wipe(clamp(position(this.stage, event).x / this.stage.clientWidth, 0, 1));
    });
    divider.addEventListener("keydown", (event) => {
      if (!(event.key in WIPE_KEYS)) return;
      event.preventDefault();
      wipe(clamp(divider.getAttribute("aria-valuenow") / 100 + WIPE_KEYS[event.key], 0, 1));
    });
    return divider;
  }
}
