import { useState } from "preact/hooks";
import { post } from "../../api/client";
import { useLive, useSession } from "../../api/live";
import type { App, Queue } from "../../api/types";
import { ActionDialog } from "../../parts/dialog";
import { Icon } from "../../parts/icon";
import { toast } from "../../parts/toast";
import { isActive, masterLink } from "../apps/table";

interface Props {
  app: App;
  onClose: () => void;
}

/** A queue's own admins may act too, and only the manager knows them, so it does the refusing. */
export function AppActions({ app }: { app: App }) {
  const [open, setOpen] = useState<"move" | "kill" | null>(null);
  const mayAct = useSession()?.read_only === false && isActive(app);
  const link = masterLink(app);
  return (
    <>
      {link && (
        <a class="button" href={link} target="_blank" rel="noreferrer">
          Master's page <Icon name="outward" />
        </a>
      )}
      {mayAct && <button onClick={() => setOpen("move")}>Move…</button>}
      {mayAct && (
        <button class="bad" onClick={() => setOpen("kill")}>
          Kill…
        </button>
      )}
      {open === "move" && <Move app={app} onClose={() => setOpen(null)} />}
      {open === "kill" && <Kill app={app} onClose={() => setOpen(null)} />}
    </>
  );
}

function Kill({ app, onClose }: Props) {
  const kill = async () => {
    const answer = await post(`apps/${app.id}/kill`);
    const { already_ended } = (await answer.json()) as { already_ended: boolean };
    toast(
      already_ended
        ? `Application ${app.number} had already ended`
        : `Killed application ${app.number}`,
    );
  };
  return (
    <ActionDialog title={`Kill ${app.name}?`} verb="Kill" danger act={kill} onClose={onClose}>
      <p>Its containers are stopped, and what has not run never will. This cannot be undone.</p>
    </ActionDialog>
  );
}

function Move({ app, onClose }: Props) {
  const queues = useLive<Queue[]>("queues").data;
  const others = new Set(
    queues
      ?.filter(({ leaf, state, name }) => leaf && state === "running" && name !== app.queue)
      .map(({ name }) => name),
  );
  const move = async (field: (name: string) => string) => {
    await post(`apps/${app.id}/move`, { queue: field("queue") });
    toast(`Moved application ${app.number} to ${field("queue")}`);
  };
  return (
    <ActionDialog title={`Move ${app.name}`} verb="Move" act={move} onClose={onClose}>
      <p>
        {queues && others.size === 0
          ? `There is no open queue but ${app.queue}. An admin can add one to the configuration.`
          : `It leaves ${app.queue}, and its containers keep running.`}
      </p>
      <label>
        To queue
        <select name="queue" required>
          {[...others].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
    </ActionDialog>
  );
}
