import type { Queue } from "../../api/types";
import { bareAmount, count, resourceName, size } from "../../lib/format";
import { dominantShare, resourceNames } from "../../lib/resources";
import { withQuery } from "../../lib/router";
import { Card } from "../../parts/layout";
import { Empty } from "../../parts/messages";
import { Meter } from "../../parts/meter";
import { type Column, Table } from "../../parts/table";

const SHOWN_USERS = 100;

export function QueueAmounts({ queue }: { queue: Queue }) {
  const rows = Object.entries({
    Used: queue.used,
    Guaranteed: queue.guarantee,
    Maximum: queue.max,
    Reserved: queue.reserved,
    Waiting: queue.waiting,
  });
  type Row = (typeof rows)[number];
  const columns = resourceNames(rows.map(([, resources]) => resources)).map(
    (name): Column<Row> => ({
      title: resourceName(name),
      class: "number",
      cell: ([, resources]) => bareAmount(name, resources[name] ?? 0),
    }),
  );
  return (
    <Card title="Resources" note={queue.name}>
      <Table
        label="Resources"
        columns={[{ title: "Amount", class: "grow", cell: ([title]) => title }, ...columns]}
        rows={rows}
        rowKey={([title]) => title}
      />
    </Card>
  );
}

type User = Queue["users"][number] & { queue: Queue };

const USER_COLUMNS: Column<User>[] = [
  {
    title: "User",
    cell: ({ name, queue }) => (
      <a href={withQuery("/apps", { queue: queue.path, user: name })}>{name}</a>
    ),
  },
  { title: "Queue", class: "faint", cell: ({ queue }) => queue.name },
  { title: "Apps", class: "number minor", cell: ({ apps }) => count(apps) },
  { title: "Using", cell: ({ used }) => size(used) || "Nothing" },
  {
    title: "Limit now",
    cell: ({ used, limit }) => {
      if (!limit) return <span class="faint">None</span>;
      const fraction = dominantShare(used, limit);
      return (
        <div class="gauge">
          <Meter label="Use of the limit" parts={[[fraction < 1 ? "busy" : "warn", fraction]]} />
          <span>{size(limit)}</span>
        </div>
      );
    },
  },
];

/** The heaviest users of these leaves. */
export function QueueUsers({ leaves }: { leaves: Queue[] }) {
  const users = leaves
    .flatMap((queue) => queue.users.map((user) => ({ ...user, queue })))
    .sort((a, b) => b.used.cores - a.used.cores);
  return (
    <Card
      title="Users"
      note={users.length > SHOWN_USERS && `the heaviest ${SHOWN_USERS} of ${count(users.length)}`}
    >
      {users.length > 0 ? (
        <div class="short">
          <Table
            label="Users"
            columns={USER_COLUMNS}
            rows={users.slice(0, SHOWN_USERS)}
            rowKey={({ name, queue }) => `${queue.path} ${name}`}
          />
        </div>
      ) : (
        <Empty icon="check" title="Nobody has work here">
          Users appear with their limits while they have applications.
        </Empty>
      )}
    </Card>
  );
}
