/** The Label tab: the viewer with its tools, the ways to the next photo, and the keys. */

import { button, fill, iconButton, make } from "./dom.js";
import { DraftLayer } from "./label-layer.js";
import { Link } from "./label-link.js";
import { Panel, photoZone, Welcome } from "./label-panel.js";
import { OpenPhoto } from "./label-photo.js";
import { Tools } from "./label-tools.js";
import { Viewer } from "./viewer.js";

const PANE = { title: "Your labels", text: "Solid colour is a label. Stripes are a proposal, and are not trained on." };
const POLL_MILLISECONDS = 500;

export function mount({ element, props, trigger }) {
  element.append(new LabelTab(props, (run) => trigger("submit", { action: "use", run })).element);
}

class LabelTab {
  /** By name, whether each photo has labels. */
  #photos = new Map();
  #problem = make("p.problem", { role: "alert" });
  #status = make("p.label-status", { role: "status" });
  #picker = make("select", { "aria-label": "Photo", onchange: ({ target: { value } }) => this.#go(() => value) });
  #awaitedRun = null;

  constructor(props, openModel) {
    this.openModel = openModel;
    this.link = new Link(props.address, (before) => this.#noteState(before));
    this.photo = new OpenPhoto(this.link, () => this.#draw());
    this.tools = new Tools({
      send: (edit) => this.#send(() => edit),
      colour: (index) => this.link.state.classes[index].colour,
      onChange: () => this.#update(),
    });
    const onPick = (point, _pane, event) => this.tools.pick(point, event);
    this.viewer = new Viewer({ panes: [PANE], opacity: 0.55, onPick, onDrag: (start) => this.tools.drag(start) });
    this.viewer.header.append(this.tools.element);
    this.viewer.footer.append(this.#actions(), this.#status, this.#problem);

    const act = (action, fields) => this.#act(action, fields);
    const zone = (prompt) =>
      photoZone(
        prompt,
        props,
        (uploads) => act("take", { uploads }),
        (text) => this.#complain(text),
      );
    this.welcome = new Welcome(zone("Drop your photos, or a zip of them"), (name) => act("reopen", { name }));
    const choose = (index) => this.tools.useClass(index);
    this.panel = new Panel({ act, choose, openModel, zone: zone("Add photos") });
    this.workspace = make("div.label-workspace", { hidden: true }, this.panel.element, this.viewer.element);
    this.element = make("div", {}, this.welcome.element, this.workspace);
    this.tools.attach(this.viewer);

    document.addEventListener("keydown", (event) => this.#press(event));
    addEventListener("focus", () => this.photo.draft && this.link.inTurn(() => this.photo.refresh()));
    this.panel.source.addEventListener("pointerenter", () => this.#list());
    this.link.ask("state").then(() => this.#poll());
  }

  #actions() {
    const step = (kind) => () => this.#send(() => ({ kind, revision: this.photo.draft.revision }));
    const accept = () => {
      const proposal = this.photo.proposal.token;
      this.#send(() => ({ kind: "accept", proposal }));
    };
    const neighbour = (offset) => () =>
      this.#go(() => {
        const names = [...this.#photos.keys()];
        return names.at((names.indexOf(this.photo.name) + offset) % names.length);
      });
    this.buttons = {
      z: iconButton("Undo", step("undo"), "undo"),
      y: iconButton("Redo", step("redo"), "redo"),
      a: button("Accept the proposal", accept),
      r: button("The rest is background", () => this.#send(() => ({ kind: "rest" }))),
      ",": iconButton("The photo before", neighbour(-1), "back"),
      ".": iconButton("The photo after", neighbour(1), "forward"),
      n: button("Next photo", () => this.#go(() => this.#leastSure())),
    };
    const { z, y, a, r, n } = this.buttons;
    a.title = "Give every unlabelled pixel its proposed class";
    r.title = "Make every unlabelled pixel background";
    n.title = "The unlabelled photo that it is least sure of";
    n.classList.add("primary");
    for (const [key, element] of Object.entries(this.buttons)) element.title += ` (${key.toUpperCase()})`;
    const going = make("div.toolbar", {}, this.buttons[","], this.#picker, this.buttons["."], n);
    return make("div.label-actions", {}, make("div.toolbar", {}, z, y, a, r), going);
  }

  #press(event) {
    const isTyping = event.target.matches("input[type=text], textarea, select");
    if (!this.viewer.panes[0].stage.offsetParent || isTyping || event.altKey) return;
    const [key, withControl] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
    const count = this.link.state.classes.length;
    if (key === "z" || key === "y") this.buttons[event.shiftKey ? "y" : key].click();
    else if (withControl) return;
    else if (key in this.buttons) this.buttons[key].click();
    else if (/^[1-9]$/.test(key) && key <= count) this.tools.useClass(key - 1);
    else if (key === "c") this.tools.useClass((this.tools.label + (event.shiftKey ? count - 1 : 1)) % count);
    else if (!this.tools.press(key)) return;
    event.preventDefault();
  }

  /** `edit` is asked for the edit when its turn comes. It goes to the photo that was on show when it was made. */
  #send(edit) {
    const { name } = this.photo;
    if (edit().kind === "prompt" && this.link.state.networks.sam.downloaded !== null) {
      this.tools.finish();
      return Promise.resolve();
    }
    if (edit().kind !== "prompt") this.tools.resume(null);
    const done = this.link.inTurn(async () => {
      const { kind } = edit();
      if (kind === "prompt") this.tools.trace(await this.photo.outline(name, edit()));
      const error = await this.photo.edit(name, edit());
      this.tools.trace([]);
      this.#complain(error);
      if (name === this.photo.name && (error || kind === "undo" || kind === "redo")) {
        this.tools.resume(this.photo.draft.prompt);
      }
    });
    this.#update();
    return done.then(() => this.#update());
  }

  #act(action, fields) {
    return this.link.inTurn(async () => {
      const reply = await this.link.ask(action, fields);
      this.#complain(reply.error);
      if (action === "train" && !reply.error) this.#awaitedRun = reply.state.training.run;
      if (action === "take" && this.photo.name) await this.#list();
      if (action === "model" || action === "removeClass") this.photo.propose();
      return reply;
    });
  }

  #go(choose) {
    const done = this.link.inTurn(async () => {
      const name = await choose();
      if (!name) return;
      this.#complain(await this.photo.open(name));
      this.tools.finish();
      sessionStorage.setItem(this.link.state.folder, name);
    });
    return done.then(() => this.#update());
  }

  async #leastSure() {
    const { name, error } = await this.link.ask("next");
    if (!name) this.#complain(error ?? "Every other photo has labels. It is time to train.");
    return name;
  }

  async #list() {
    const { photos, models } = await this.link.ask("lists");
    if (!photos) return;
    this.#photos = new Map(photos);
    const option = ([name, isLabelled]) => make("option", { value: name }, optionText(name, isLabelled));
    fill(this.#picker, photos.map(option));
    this.#picker.value = this.photo.name;
    this.panel.offer(models, this.link.state.model);
  }

  #noteState(before) {
    const { state } = this.link;
    this.welcome.element.hidden = Boolean(state.folder);
    this.workspace.hidden = !state.folder;
    if (state.folder !== before?.folder) this.#begin(state);
    if (!state.folder) return this.welcome.show(state);
    this.tools.label = Math.min(this.tools.label, state.classes.length - 1);
    if (state.training?.state === "finished" && state.training.run === this.#awaitedRun) {
      this.#awaitedRun = null;
      this.openModel(state.training.run);
    }
    if (JSON.stringify(state.classes) === JSON.stringify(before?.classes)) this.#update();
    else this.#draw();
  }

  #begin({ folder, classes }) {
    this.photo.close();
    if (!folder) return;
    this.tools.label = classes.length > 1 && classes[0].background ? 1 : 0;
    this.#go(async () => {
      await this.#list();
      const last = sessionStorage.getItem(folder);
      return this.#photos.has(last) ? last : ((await this.link.ask("next")).name ?? [...this.#photos.keys()][0]);
    });
  }

  /** While a network is not ready, or a run is training. */
  async #poll() {
    const { folder, training } = this.link.state ?? {};
    if (training?.state === "running" || (folder && this.#waitingFor() && this.element.offsetParent)) {
      await this.link.ask("state");
    }
    setTimeout(() => this.#poll(), POLL_MILLISECONDS);
  }

  #waitingFor() {
    const { networks, prepared } = this.link.state;
    const arriving = (name, { downloaded }) =>
      downloaded !== null && `Downloading ${name}: ${Math.round(100 * downloaded)}%. The brush works meanwhile.`;
    const isPreparing = this.photo.draft && !networks.sam.problem && !prepared.includes(this.photo.name);
    return (
      arriving("SAM 2.1, for clicks", networks.sam) ||
      arriving("DINOv2, for proposals", networks.dinov2) ||
      (isPreparing && "Preparing this photo for clicks…")
    );
  }

  #draw() {
    const { name, picture, draft, proposal } = this.photo;
    this.layer = draft && this.link.state.folder && new DraftLayer(draft, proposal?.labels, this.link.state.classes);
    if (this.layer) {
      this.viewer.display(picture, [this.layer]);
      this.isComplete = this.layer.isComplete;
    } else this.viewer.clear();
    this.#picker.value = name;
    const [option] = this.#picker.selectedOptions;
    if (option && this.layer) option.textContent = optionText(name, !this.layer.isEmpty);
    this.#update();
  }

  #update() {
    const { state } = this.link;
    if (!state?.folder) return;
    const { draft, proposal } = this.photo;
    const { z, y, a, r } = this.buttons;
    z.disabled = !draft || (!draft.canUndo && this.link.isIdle);
    y.disabled = !draft || (!draft.canRedo && this.link.isIdle);
    r.disabled = !draft || this.isComplete;
    a.disabled = r.disabled || !proposal;
    this.panel.show(state, this.tools.label);
    this.#status.textContent = this.#advice(state);
  }

  #advice({ networks, classes }) {
    const { proposal, proposalProblem, draft } = this.photo;
    const withoutSam = networks.sam.problem && `Clicks and boxes are off, but the brush works. ${networks.sam.problem}`;
    const faults = [withoutSam, proposalProblem && `There are no proposals. ${proposalProblem}`].filter(Boolean);
    if (faults.length) return faults.join(" ");
    if (classes.every((entry) => entry.background)) return "Add a class for each kind of thing that you want found.";
    const more = draft && !proposal ? " Proposals begin once two classes have labels; background counts as one." : "";
    return this.#waitingFor() || this.tools.advice + more;
  }

  #complain(text) {
    for (const place of [this.#problem, this.welcome.problem]) place.textContent = text ?? "";
  }
}

function optionText(name, isLabelled) {
  return isLabelled ? `✓ ${name}` : name;
}
