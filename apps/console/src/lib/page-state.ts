import { Cell } from "./cell";

export const visible = new Cell(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

export const now = new Cell(Date.now());
setInterval(() => {
  if (visible.value) now.set(Date.now());
}, 1000);
