import { explain, signOut } from "../api/client";
import { useSession } from "../api/live";
import { outage } from "../api/stream";
import type { Overview } from "../api/types";
import { useCell } from "../lib/cell";
import { count } from "../lib/format";
import { address } from "../lib/router";
import { theme, toggleTheme } from "../lib/theme";
import { Badge } from "../parts/badge";
import { Icon, type IconName } from "../parts/icon";
import { toast } from "../parts/toast";
import { SECTIONS } from "./sections";
import { shortcutsShown } from "./shortcuts";

export function Sidebar({ overview }: { overview?: Overview }) {
  const current = `/${useCell(address).pathname.split("/")[1] ?? ""}`;
  const away = useCell(outage);
  const tallies: Record<string, number | undefined> = {
    "/apps": overview && overview.apps.running + overview.apps.pending + overview.apps.held,
    "/nodes": overview && Object.values(overview.nodes).reduce((sum, nodes) => sum + nodes),
  };
  return (
    <aside class="sidebar">
      <div class="brand">
        <a href="/">
          <img src="/icon.svg" alt="" />
          Heddle
        </a>
        {away ? <Badge tone="warn" text="away" /> : overview && <Badge tone="good" text="live" />}
      </div>
      <nav aria-label="Sections">
        {SECTIONS.map(({ path, title, icon }) => (
          <a key={path} href={path} aria-current={path === current && "page"}>
            <Icon name={icon} />
            <span>{title}</span>
            {!!tallies[path] && <small aria-hidden="true">{count(tallies[path])}</small>}
          </a>
        ))}
      </nav>
      <Account />
    </aside>
  );
}

function Account() {
  const session = useSession();
  const other = useCell(theme) === "dark" ? "light" : "dark";
  const leave = () => void signOut().catch((error: unknown) => toast(explain(error)));
  const button = (icon: IconName, label: string, onClick: () => void) => (
    <button class={`plain ${icon}`} aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
  return (
    <footer>
      <div class="account">
        <strong>{session?.user}</strong>
        {session?.read_only ? (
          <small title="To make changes, open a new link from `heddle ui`">Read-only</small>
        ) : (
          <small>{session?.admin && "Admin"}</small>
        )}
      </div>
      {button(other, `Switch to the ${other} theme`, toggleTheme)}
      {button("keyboard", "Keyboard shortcuts", () => shortcutsShown.set(true))}
      {button("leave", "Sign out", leave)}
    </footer>
  );
}
