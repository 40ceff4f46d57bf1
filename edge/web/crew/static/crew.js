// Polls the survey once a second. Silence from it is an alarm too.

import { post, request } from "/common/api.js";
import { byId, el, fill, toast, toastFailures } from "/common/dom.js";
import { beep, soundIsOn, turnSoundOn } from "/static/sound.js";

const POLL_MS = 1000;
const SILENT_AFTER_MS = 3000;
const PICTURE_EVERY_MS = 3000; // Decoding a frame costs the vehicle computer a tenth of a second.
const SILENT = {
  state: "ALARM",
  troubles: [{ alarm: true, text: "The survey is not answering. Check the vehicle computer and its Wi-Fi." }],
};

let status = null;
let heardAt = performance.now();
let silencedHere = false;
let pictured = { frames: 0, at: -Infinity };

async function poll() {
  try {
    const response = await request("/api/status", { signal: AbortSignal.timeout(SILENT_AFTER_MS) });
    status = await response.json();
    heardAt = performance.now();
    silencedHere = false;
  } catch {
    return; // `show` raises the alarm once this has lasted.
  }
  showSurvey();
  showPicture();
  show();
}

function current() {
  if (performance.now() - heardAt < SILENT_AFTER_MS) return status;
  return { ...SILENT, sounding: !silencedHere };
}

function show() {
  const now = current();
  byId("sound").hidden = soundIsOn();
  if (!now) return;
  document.title = `${now.state} · vergescan`;
  document.body.classList.toggle("silent", now !== status);
  byId("banner").dataset.state = byId("state").textContent = now.state;
  byId("silence").hidden = !now.sounding;
  fill(
    byId("troubles"),
    now.troubles.map(({ alarm, text }) => el("li", { class: alarm && "alarm" }, text)),
  );
}

function showSurvey() {
  for (const name of ["survey", "frames", "flagged", "marked", "backlog", "tags", "fix", "disk"]) {
    byId(name).textContent = status[name].toLocaleString();
  }
  byId("simulated").hidden = !status.simulated;
  byId("run").textContent = status.run_open ? status.run : `${status.run} (ended)`;
  byId("pause").textContent = status.paused ? "Resume" : "Pause";
  for (const button of document.querySelectorAll("#pause, #end-run, #tagging button")) {
    button.disabled = !status.run_open;
  }
}

function showPicture() {
  if (status.frames === pictured.frames || performance.now() - pictured.at < PICTURE_EVERY_MS) return;
  pictured = { frames: status.frames, at: performance.now() };
  byId("frame").src = `/api/frame.jpg?frames=${status.frames}`;
}

async function send(path, body, done) {
  await post(path, body);
  if (done) toast(done);
  await poll();
}

async function sendName(path, done) {
  await send(path, { name: byId("run-name").value }, done);
  byId("run-name").value = "";
}

toastFailures();
document.addEventListener("click", () => turnSoundOn().then(show));
byId("frame").onload = () => (byId("frame").hidden = false);
byId("frame").onerror = () => (byId("frame").hidden = true);
byId("pause").onclick = () => send("/api/pause", { paused: !status.paused });
byId("name-run").onclick = () => sendName("/api/run/name", "Run named");
byId("start-run").onclick = () => sendName("/api/run/start", "New run started");
byId("end-run").onclick = () => confirm("End this run and stop shooting?") && send("/api/run/end");
byId("silence").onclick = () => {
  silencedHere = true;
  if (current() === status) send("/api/silence");
};
for (const button of byId("tagging").children) {
  button.onclick = () => send("/api/tag", { side: button.dataset.side || null }, "Place tagged");
}

poll();
setInterval(() => {
  poll();
  show();
  if (current()?.sounding) beep();
}, POLL_MS);
