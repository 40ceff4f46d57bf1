// The phone's alarm. A browser allows sound only after a tap.

const TONES_HZ = [1400, 1000];
const TONE_S = 0.2;
let context;

export const soundIsOn = () => context?.state === "running";

export async function turnSoundOn() {
  context ??= new AudioContext();
  await context.resume();
  navigator.wakeLock?.request().catch(() => {}); // Refused on plain HTTP and in battery saving.
}

export function beep() {
  if (!soundIsOn()) return;
  navigator.vibrate?.(400);
  const oscillator = new OscillatorNode(context, { type: "square" });
  TONES_HZ.forEach((hz, n) => oscillator.frequency.setValueAtTime(hz, context.currentTime + n * TONE_S));
  oscillator.connect(context.destination);
  oscillator.start();
  oscillator.stop(context.currentTime + TONES_HZ.length * TONE_S);
}
