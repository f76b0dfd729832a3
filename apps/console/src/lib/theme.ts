import { Cell } from "./cell";

type Theme = "light" | "dark";

const STORED = "heddle.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (system.matches ? "dark" : "light");

export const theme = new Cell<Theme>("light");

function apply(): void {
  const chosen = (localStorage.getItem(STORED) as Theme | null) ?? systemTheme();
  document.documentElement.style.colorScheme = chosen;
  theme.set(chosen);
}
apply();
system.addEventListener("change", apply);

/** Choosing the system's theme goes back to following it. */
export function toggleTheme(): void {
  const other = theme.value === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem(STORED);
  else localStorage.setItem(STORED, other);
  apply();
}

/** One of the style sheet's colours, in a form that a canvas understands. */
export function colour(name: string): string {
  const probe = document.documentElement;
  probe.style.outlineColor = `var(--${name})`;
  return getComputedStyle(probe).outlineColor;
}
