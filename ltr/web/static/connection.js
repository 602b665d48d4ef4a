// Riding out a lost connection. A call is tried until the server answers, and for just that long
// the page says so. The server takes any call twice without harm.

import { complain, withdraw } from "./problem.js";

const RETRY_MILLISECONDS = 1500;
const NO_ANSWER = "the server does not answer; keep this page open, and it will carry on by itself";

let waiting = 0;
const sleepers = [];
let timer;

/** Whether any call is waiting for the server to come back. */
export const isCutOff = () => waiting > 0;

/** Try the waiting calls again, in their order, without further pause. */
export function retryNow() {
  clearTimeout(timer);
  for (const wake of sleepers.splice(0)) wake();
}
addEventListener("online", retryNow);

const pause = () =>
  new Promise((wake) => {
    if (sleepers.push(wake) === 1) timer = setTimeout(retryNow, RETRY_MILLISECONDS);
  });

/** The first answer that `attempt` gives. It gives null where there was none. */
export async function untilAnswered(attempt) {
  let answer = await attempt();
  if (answer) return answer;
  waiting++;
  try {
    while (!answer) {
      complain(NO_ANSWER);
      await pause();
      answer = await attempt();
    }
    return answer;
  } finally {
    if (--waiting === 0) withdraw(NO_ANSWER);
  }
}
