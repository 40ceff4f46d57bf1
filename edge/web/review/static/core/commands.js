// One table of commands gives a view its keys, its buttons and its lines in the help.
// A command is { key, label, run }. `button` puts it in the bar; `tone` colours it there.

import { el } from "/common/dom.js";
import { showDialog } from "./dialogs.js";

const KEY_CAPS = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  Delete: "Del",
  " ": "Space",
};
const MOVING_KEY = /^(Arrow|Page)/;
const CONTROL_KEY = /^(Arrow.*|Enter| |Home|End|Page.*)$/;

/** `current()` gives the commands that apply now, the most specific first. */
export function listenForKeys(current) {
  let byPointer = false;
  document.addEventListener("pointerdown", () => (byPointer = true), true);
  document.addEventListener("keydown", (event) => {
    byPointer = false;
    const command = !belongsToControl(event) && current().find(({ key }) => key === keyName(event));
    if (!command) return;
    event.preventDefault();
    // A key held down may move the cursor, but must not give a run of verdicts.
    if (event.repeat && !MOVING_KEY.test(event.key)) return;
    document.activeElement.blur();
    command.run(event.repeat);
  });
  // After a click the keys go back to the view, not to the control that was clicked.
  const release = (selector) => (event) => byPointer && event.target.closest(selector)?.blur();
  document.addEventListener("click", release("button, a, [type=checkbox], [type=range]"));
  document.addEventListener("change", release("select"));
}

function belongsToControl({ key, target }) {
  if (target.closest("dialog") || target.matches("[type=text]")) return true;
  return target.matches("button, a, select, input") && CONTROL_KEY.test(key);
}

function keyName(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.altKey) return `Alt+${key}`;
  if (event.ctrlKey || event.metaKey) return `Ctrl+${key}`;
  return event.shiftKey && key.startsWith("Arrow") ? `Shift+${key}` : key;
}

function keyCaps(key) {
  const parts = key === "+" ? [key] : key.split("+");
  return parts.map((part) => el("kbd", {}, KEY_CAPS[part] ?? part[0].toUpperCase() + part.slice(1)));
}

export function commandButton({ key, label, button, tone, run }) {
  return el("button", { class: tone, title: label, onclick: () => run() }, keyCaps(key), " ", button);
}

export const commandButtons = (commands) => commands.filter((each) => each.button).map(commandButton);

/** Four commands, one for each arrow. `run(columns, rows)` gets the direction. */
export function arrows(prefix, label, run) {
  const directions = { Left: [-1, 0], Right: [1, 0], Up: [0, -1], Down: [0, 1] };
  return Object.entries(directions).map(([name, direction]) => ({
    key: `${prefix}Arrow${name}`,
    label,
    run: () => run(...direction),
  }));
}

export function showHelp(commands) {
  const keysByLabel = new Map();
  for (const { key, label } of commands) {
    const caps = keysByLabel.get(label);
    const sharesShift = caps && key.startsWith("Shift+");
    keysByLabel.set(label, [...(caps ?? []), ...keyCaps(key).slice(sharesShift ? 1 : 0)]);
  }
  const lines = [...keysByLabel].map(([label, caps]) =>
    el("div", { class: "row" }, el("span", { class: "caps" }, caps), label),
  );
  return showDialog("Keys", (answer) => [
    el("div", { class: "help" }, lines),
    el("div", { class: "row end" }, el("button", { onclick: () => answer(null) }, "Close")),
  ]);
}
