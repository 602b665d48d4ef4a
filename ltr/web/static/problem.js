// The red box that says what went wrong.

import { $, button, fill } from "./dom.js";

let shown = null;
let refused = null;

/** Show a message, or with null show none. */
export function complain(message) {
  const box = $("#problem");
  if (message === shown) return; // or a screen reader would say it again
  box.hidden = !(shown = message);
  if (!message) return;
  fill(
    box,
    message[0].toUpperCase() + message.slice(1) + ".",
    button("×", () => complain(null), { "aria-label": "Dismiss" }),
  );
}

/** Take a message down, unless another has taken its place. */
export function withdraw(message) {
  if (message === shown) complain(null);
}

/** Something has succeeded, so take down the last refusal. Other messages still hold. */
export const forgive = () => withdraw(refused);

/** What the server, or the page itself, would not do. Unless it is caught, the box tells of it. */
export class Refusal extends Error {
  name = "Refusal";

  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) event.preventDefault();
  complain((refused = event.reason.message));
});
