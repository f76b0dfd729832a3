import type { AppState, NodeState } from "../api/types";
import { sentence } from "../lib/format";

/** A class that sets the colour `--tone`. */
export type Tone = "busy" | "good" | "warn" | "bad" | "aside" | "idle";

export const APP_TONES: Record<AppState, Tone> = {
  pending: "warn",
  held: "aside",
  running: "busy",
  finishing: "busy",
  succeeded: "good",
  failed: "bad",
  killed: "idle",
};

export const NODE_TONES: Record<NodeState, Tone> = {
  running: "good",
  draining: "aside",
  drained: "aside",
  suspect: "warn",
  unhealthy: "warn",
  quarantined: "warn",
  lost: "bad",
  stopped: "idle",
};

export function Badge({ tone, text }: { tone: Tone; text: string }) {
  return <span class={`badge ${tone}`}>{sentence(text)}</span>;
}
