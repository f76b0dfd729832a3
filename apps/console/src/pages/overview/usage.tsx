import { useState } from "preact/hooks";
import { useLive } from "../../api/live";
import type { History, Overview } from "../../api/types";
import { bareAmount, percent, resourceName, timeOfDay } from "../../lib/format";
import { share } from "../../lib/resources";
import { useQuery } from "../../lib/router";
import type { Choice } from "../../parts/filters";
import { Card } from "../../parts/layout";
import { Legend } from "../../parts/meter";
import { Chart } from "./chart";

const SECONDS: Record<string, number> = { "10m": 600, "6h": 21_600, "24h": 86_400 };

export const SPANS: Choice[] = [
  ["10m", "10 min"],
  ["", "1 h"],
  ["6h", "6 h"],
  ["24h", "24 h"],
];

export const useHistory = () =>
  useLive<History>("history", { seconds: SECONDS[useQuery()("span")] ?? 3600 }).data;

/** Waiting demand can dwarf the cluster, so it has a chart and a scale of its own. */
export function Usage(props: {
  resource: "cores" | "memory_mib";
  overview: Overview;
  history?: History;
}) {
  const { resource, overview, history } = props;
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  const then = (column: keyof History) => history?.[column][pointedAt ?? -1];
  const time = then("time_ms");
  const capacity = then(resource) ?? overview.capacity[resource];
  const used = then(`used_${resource}`) ?? overview.used[resource];
  const waiting = then(`waiting_${resource}`) ?? overview.waiting[resource];
  const text = (value: number) => bareAmount(resource, value);
  return (
    <Card
      title={resourceName(resource)}
      note={`${percent(share(used, capacity))} in use${time ? ` at ${timeOfDay(time)}` : ""}`}
      actions={
        <Legend
          items={[
            ["busy", `${text(used)} of ${text(capacity)}`],
            ["warn", `${text(waiting)} waiting`],
          ]}
        />
      }
    >
      <div class="charts">
        {history && history.time_ms.length > 1 ? (
          <>
            <Chart
              resource={resource}
              kind="used"
              data={[history.time_ms, history[`used_${resource}`], history[resource]]}
              onPoint={setPointedAt}
            />
            <Chart
              resource={resource}
              kind="waiting"
              data={[history.time_ms, history[`waiting_${resource}`]]}
              onPoint={setPointedAt}
            />
          </>
        ) : (
          history && <p class="faint">The chart begins in a few seconds, at the second sample.</p>
        )}
      </div>
    </Card>
  );
}
