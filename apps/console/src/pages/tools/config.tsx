import { useLive } from "../../api/live";
import { Loaded } from "../../parts/messages";
import type { Column } from "../../parts/table";
import { Listing } from "./listing";

type Setting = [key: string, value: string];

const isNested = (value: unknown): value is object => typeof value === "object" && value !== null;

/** Every leaf under a dotted key. A queue goes by its path, and not by its place in the list. */
function flatten(value: unknown, key = ""): Setting[] {
  if (!isNested(value) || (Array.isArray(value) && !value.some(isNested))) {
    return [[key, JSON.stringify(value)]];
  }
  return Object.entries(value).flatMap(([name, inner]) => {
    if (Array.isArray(value)) {
const { path } = inner as { path?: string };
return flatten(inner, `${key}[${path === "" ? "root" : (path ?? name)}]`);
}
    const part = /^[\w-]+$/.test(name) ? name : JSON.stringify(name);
    return flatten(inner, key ? `${key}.${part}` : part);
  });
}

const COLUMNS: Column<Setting>[] = [
  {
    title: "Setting",
    cell: ([key]) => {
      const last = key.lastIndexOf(".") + 1;
      return (
        <code>
          <span class="faint">{key.slice(0, last)}</span>
          {key.slice(last)}
        </code>
      );
    },
  },
  { title: "Value", class: "grow prose", cell: ([, value]) => <code class="value">{value}</code> },
];

export function ConfigTool() {
  return (
    <Loaded live={useLive<object>("config")}>
      {(config) => (
        <Listing what="settings" columns={COLUMNS} rows={flatten(config)} texts={(row) => row} />
      )}
    </Loaded>
  );
}
