import type { Queue } from "../../api/types";
import { count, plural } from "../../lib/format";
import { here, withQuery } from "../../lib/router";
import { type Column, Pager, Table, usePage } from "../../parts/table";
import { maximum, ofCluster, ShareBar, ShareLegend, Standing } from "./share";

const SUMMARY_QUEUES = 4;

function treeColumns(chosen: string, flat: boolean): Column<Queue>[] {
  const name = (queue: Queue) => {
    const parts = flat ? [queue.name] : queue.path.split(".");
    return (
      <div class={queue.leaf ? "branch" : "branch parent"}>
        {parts.slice(1).map((_, depth) => (
          <i key={depth} />
        ))}
        <a data-row href={here({ queue: queue.path === chosen ? null : queue.path })}>
          {parts.at(-1)}
        </a>
        {queue.state === "stopped" && <span class="tag">stopped</span>}
      </div>
    );
  };
  return [
    { title: "Queue", cell: name },
    { title: "Share of the cluster", class: "grow", cell: (queue) => <ShareBar queue={queue} /> },
    { title: "Against guarantee", cell: (queue) => <Standing queue={queue} /> },
    { title: "Used", class: "number minor", cell: (queue) => ofCluster(queue.used_percent) },
    {
      title: "Guarantee",
      class: "number faint minor",
      cell: (queue) => ofCluster(queue.guarantee_percent),
    },
    { title: "Max", class: "number faint minor", cell: maximum },
    {
      title: "Apps",
      class: "number spare",
      cell: ({ running_apps: running, waiting_apps: waiting }) =>
        count(running) + (waiting > 0 ? ` + ${count(waiting)} held back` : ""),
    },
    {
      title: "Waiting",
      class: "number spare",
      cell: ({ waiting_containers: waiting }) => waiting > 0 && plural(waiting, "container"),
    },
  ];
}

/** `flat` shows whole names in place of the tree, for when some queues are left out. */
export function QueueTree(props: { queues: Queue[]; chosen: string; flat: boolean }) {
  return (
    <>
      <Table
        label="Queues"
        columns={treeColumns(props.chosen, props.flat)}
        rows={usePage(props.queues)}
        rowKey={({ path }) => path}
        isChosen={({ path }) => path === props.chosen}
      />
      <Pager total={props.queues.length} />
    </>
  );
}

/** The busiest leaves, in the tree's order. */
export function QueueSummary({ queues }: { queues: Queue[] }) {
  const leaves = queues.filter(({ leaf, label }) => leaf && label === "");
  const busiest = new Set(
    leaves.toSorted((a, b) => b.used_percent - a.used_percent).slice(0, SUMMARY_QUEUES),
  );
  return (
    <div class="padded">
      <ul class="queue-summary">
        {leaves
          .filter((queue) => busiest.has(queue))
          .map((queue) => (
            <li key={queue.path}>
              <a href={withQuery("/scheduler", { queue: queue.path })}>{queue.name}</a>
              <ShareBar queue={queue} />
              <Standing queue={queue} />
            </li>
          ))}
      </ul>
      <ShareLegend />
    </div>
  );
}
