import { Cell, useCell } from "../lib/cell";

const SHOWN_MS = 4000;

const message = new Cell("");
let hiding: number | undefined;

export function toast(text: string): void {
  message.set(text);
  clearTimeout(hiding);
  hiding = setTimeout(() => message.set(""), SHOWN_MS);
}

export function Toast() {
  const text = useCell(message);
  return <div aria-live="polite">{text && <div class="toast">{text}</div>}</div>;
}
