// The address holds all that a page shows, so every view can be linked to.
import { Cell, useCell } from "./cell";

export type Query = Record<string, string | number | null>;

export const address = new Cell(new URL(location.href));
addEventListener("popstate", () => address.set(new URL(location.href)));

/** `path` with those parameters that have a value. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value === null || value === "" ? [] : [`${name}=${encodeURIComponent(value)}`],
  );
  return given.length > 0 ? `${path}?${given.join("&").replaceAll("%2C", ",")}` : path;
}

/** The present address with some parameters changed. */
export function here(changes: Query): string {
  const { pathname, searchParams } = address.value;
  return withQuery(pathname, { ...Object.fromEntries(searchParams), ...changes });
}

export function navigate(href: string, { replace = false } = {}): void {
  const target = new URL(href, location.href);
  if (target.pathname !== location.pathname) scrollTo(0, 0);
  history[replace || target.href === location.href ? "replaceState" : "pushState"](null, "", href);
  address.set(target);
}

export function useQuery(): (name: string) => string {
  const { searchParams } = useCell(address);
  return (name) => searchParams.get(name) ?? "";
}

/** Follows a plain click on a link to another of the console's pages without loading it anew. */
export function followLink(event: MouseEvent): void {
  const link = (event.target as Element).closest("a");
  const modified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || modified || link.target || link.hash || link.origin !== location.origin) return;
  event.preventDefault();
  navigate(link.href);
}
