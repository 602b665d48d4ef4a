// A participant's comment on a pool. It is saved as it is typed, and before anything hides it.

import { $, debounce } from "./dom.js";

export class CommentBox {
  box = $("#comment");
  #status = $("#commented");
  #send;
  #queryId = null;
  /** The comment as the server last gave it, and the texts sent since, of which it may hold any. */
  #saved = "";
  #unanswered = [];
  #latest = "";
  #saving = Promise.resolve();

  /** `send(queryId, body)` saves what `body()` gives, and returns the comment as it then is. */
  constructor(send) {
    this.#send = send;
    const soon = debounce(() => this.save(), 600);
    this.box.oninput = () => {
      this.#status.textContent = "Not saved yet";
      soon();
    };
    $("#feedback").onsubmit = (event) => {
      event.preventDefault();
      return this.save();
    };
    // A page that is closing cannot wait for its turn.
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) this.#saving = Promise.allSettled([this.#saving, this.#put()]);
    });
  }

  /** Show a request's comment, unless one for it is being typed. */
  open({ query_id, comment }) {
    if (query_id === this.#queryId && this.box.value !== this.#saved) return;
    this.#queryId = query_id;
    this.box.value = this.#saved = comment;
    this.#unanswered = [];
    this.#status.textContent = "";
  }

  save() {
    const put = () => this.#put();
    return (this.#saving = this.#saving.then(put, put));
  }

  async #put() {
    if (this.box.value !== this.#saved || this.#unanswered.length) await this.#exchange();
    if (this.box.value === this.#saved) this.#status.textContent = this.#saved && "Saved";
  }

  async #exchange() {
    this.#unanswered.push((this.#latest = this.box.value));
    let text;
    // A retry sends the latest text, so that it cannot undo a later call.
    const body = () => ({
      text: (text = this.#latest),
      replaces: this.#saved,
      unanswered: this.#unanswered,
    });
    const saved = await this.#send(this.#queryId, body);
    const answered = this.#unanswered.splice(0, this.#unanswered.lastIndexOf(text) + 1);
    if (!answered.length) return; // a later reply came first
    this.#saved = saved;
    // What another browser has saved meanwhile comes back in front of this text.
    const other = saved.slice(0, saved.length - text.length);
    if (!this.box.value.startsWith(other)) this.box.value = other + this.box.value;
  }
}
