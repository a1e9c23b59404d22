/** The photo in hand: opening one, sending its edits, and keeping its proposal up to date. */

import { unpack } from "./layer.js";

export class OpenPhoto {
  name = null;
  picture = null;
  draft = null;
  proposal = null;
  /** Why there is no proposal, if it is for a fault. */
  proposalProblem = "";
  #proposing = false;
  #outdated = false;

  /** `onChange` is called when there is something new to draw. */
  constructor(link, onChange) {
    Object.assign(this, { link, onChange });
  }

  /** Resolves to the reason, if the photo cannot be opened. */
  async open(name) {
    const { error, photo, draft } = await this.link.ask("photo", { name });
    const labels = draft && (await unpack(draft.labels));
    Object.assign(this, { name, picture: photo, draft: draft && { ...draft, labels }, proposal: null });
    this.onChange();
    if (!error) this.propose();
    return error;
  }

  close() {
    Object.assign(this, { name: null, picture: null, draft: null, proposal: null });
  }

  /** The contours that a prompt will fill. There are none if it is refused, and then `edit` gives the reason. */
  async outline(name, prompt) {
    const { contours = [] } = await this.link.ask("outline", { name, edit: prompt });
    return name === this.name ? contours : [];
  }

  /** Resolves to the reason, if the edit was refused. The photo is then shown as it is on disk. */
  async edit(name, edit) {
    const reply = await this.link.ask("edit", { name, edit });
    if (name === this.name) await (reply.error ? this.refresh() : this.#take(reply.draft));
    return reply.error;
  }

  /** Take up what another window has done. */
  async refresh() {
    const { draft } = await this.link.ask("draft", { name: this.name });
    if (draft) await this.#take(draft);
  }

  /** One request at a time. Whatever changes meanwhile leads to just one more. */
  async propose() {
    this.#outdated = true;
    if (this.#proposing) return;
    this.#proposing = true;
    while (this.#outdated && this.draft) {
      this.#outdated = false;
      const { name } = this;
      const { error, proposal } = await this.link.ask("proposal", { name });
      const labels = proposal && (await unpack(proposal.labels));
      if (name !== this.name) continue;
      Object.assign(this, { proposal: proposal ? { ...proposal, labels } : null, proposalProblem: error ?? "" });
      this.onChange();
    }
    this.#proposing = false;
  }

  async #take(draft) {
    this.propose();
    this.draft = { ...draft, labels: await unpack(draft.labels) };
    this.onChange();
  }
}
