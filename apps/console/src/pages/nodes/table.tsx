import { useState } from "preact/hooks";
import { explain, post } from "../../api/client";
import { useSession } from "../../api/live";
import type { ClusterNode } from "../../api/types";
import { bareAmount, byName, count, dateAndTime, plural, resourceName } from "../../lib/format";
import { share } from "../../lib/resources";
import { Badge, NODE_TONES } from "../../parts/badge";
import { ActionDialog } from "../../parts/dialog";
import { Command, Empty } from "../../parts/messages";
import { Meter } from "../../parts/meter";
import { type Column, Pager, Table, useOrder, usePage } from "../../parts/table";
import { toast } from "../../parts/toast";

export const fullness = (node: ClusterNode, resource: string) =>
  share(node.used[resource] ?? 0, node.capacity[resource] ?? 0);

function comparison(by: string): (a: ClusterNode, b: ClusterNode) => number {
  if (by === "name" || by === "host" || by === "rack" || by === "state") {
    return (a, b) => byName(a[by], b[by]);
  }
  if (by === "containers") return (a, b) => a.containers - b.containers;
  return (a, b) => fullness(a, by) - fullness(b, by);
}

function Use({ node, resource }: { node: ClusterNode; resource: string }) {
  const [used, capacity] = [node.used[resource] ?? 0, node.capacity[resource] ?? 0];
  const text = (value: number) => bareAmount(resource, value);
  const free = used < capacity ? `${text(capacity - used)} free` : "full";
  if (capacity === 0) return null;
  return (
    <div class="use">
      <span>
        {text(used)} <span class="faint">of {text(capacity)}</span>
      </span>
      <span class="faint minor">{node.state === "running" && free}</span>
      <Meter label={resourceName(resource)} parts={[["busy", fullness(node, resource)]]} />
    </div>
  );
}

function Name({ node }: { node: ClusterNode }) {
  const deadline = node.state === "draining" && node.drain?.deadline_ms;
  return (
    <>
      <b>{node.name}</b>
      {node.label && <span class="tag">{node.label}</span>}
      <small>{node.note}</small>
      {deadline && <small>Its containers stop at {dateAndTime(deadline)}</small>}
    </>
  );
}

const COLUMNS: Column<ClusterNode>[] = [
  { title: "Node", sort: "name", class: "grow prose", cell: (node) => <Name node={node} /> },
  { title: "Host", sort: "host", class: "faint spare", cell: ({ host }) => host },
  { title: "Rack", sort: "rack", class: "faint minor", cell: ({ rack }) => rack },
  {
    title: "State",
    sort: "state",
    cell: ({ state }) => <Badge tone={NODE_TONES[state]} text={state} />,
  },
  {
    title: "Containers",
    sort: "containers",
    class: "number minor",
    cell: ({ containers }) => count(containers),
  },
];

export function NodeTable({ nodes, resources }: { nodes: ClusterNode[]; resources: string[] }) {
  const [draining, setDraining] = useState<ClusterNode | null>(null);
  const session = useSession();
  const order = useOrder("name");
  const compare = comparison(order.by);
  const rows = usePage(
    nodes.toSorted((a, b) => (order.descending ? compare(b, a) : compare(a, b))),
  );
  const columns = COLUMNS.concat(
    resources.map((resource, index) => ({
      title: resourceName(resource),
      sort: resource,
      class: index > 0 ? "minor" : undefined,
      cell: (node) => <Use node={node} resource={resource} />,
    })),
  );
  if (session?.admin && !session.read_only) {
    columns.push({
      title: "Actions",
      class: "number",
      cell: (node) => <Actions node={node} onDrain={() => setDraining(node)} />,
    });
  }
  return (
    <>
      <Table
        label="Nodes"
        columns={columns}
        rows={rows}
        rowKey={({ name }) => name}
        order={order}
      />
      <Pager total={nodes.length} />
      {draining && <Drain node={draining} onClose={() => setDraining(null)} />}
    </>
  );
}

const nodePath = (node: ClusterNode) => `nodes/${encodeURIComponent(node.name)}`;

function Actions({ node, onDrain }: { node: ClusterNode; onDrain: () => void }) {
  const resume = () =>
    void post(`${nodePath(node)}/resume`)
      .then(() => `Resumed ${node.name}`, explain)
      .then(toast);
  return (
    <div class="actions">
      {(!node.drain || node.state === "draining") && (
        <button aria-label={`Drain ${node.name}`} onClick={onDrain}>
          Drain…
        </button>
      )}
      {(node.drain ?? node.state === "quarantined") && (
        <button aria-label={`Resume ${node.name}`} onClick={resume}>
          Resume
        </button>
      )}
    </div>
  );
}

function Drain({ node, onClose }: { node: ClusterNode; onClose: () => void }) {
  const drain = async (field: (name: string) => string) => {
    await post(`${nodePath(node)}/drain`, {
      reason: field("reason") || undefined,
      deadline: field("deadline") || undefined,
    });
    toast(`Draining ${node.name}`);
  };
  return (
    <ActionDialog title={`Drain ${node.name}`} verb="Drain" act={drain} onClose={onClose}>
      <p>
        It takes no new work until it is resumed. It now has {plural(node.containers, "container")}.
      </p>
      <label>
        Reason
        <input name="reason" placeholder="Optional, like: new disk" autocomplete="off" />
      </label>
      <label>
        Deadline
        <input name="deadline" placeholder="Optional, like: now, 10m or 2h" autocomplete="off" />
        <small>Containers still running then are stopped, and their tasks run elsewhere.</small>
      </label>
    </ActionDialog>
  );
}

export function NoNodes() {
  return (
    <Empty icon="nodes" title="No node has joined yet">
      An admin can print a token with which machines join.
      <Command text="heddle admin join-token" />
    </Empty>
  );
}
