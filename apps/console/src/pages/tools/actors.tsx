import { useMemo, useRef } from "preact/hooks";
import { useLive } from "../../api/live";
import type { Actors } from "../../api/types";
import { count, percent } from "../../lib/format";
import { Loaded } from "../../parts/messages";
import { Meter } from "../../parts/meter";
import type { Column } from "../../parts/table";
import { Listing } from "./listing";

const KEPT_SAMPLES = 60;

type Row = Actors["actors"][number] & { rates: number[]; busy?: number };

/** How fast a running total rose between samples, for each second. A restart sets totals back. */
function ratesOf(samples: Actors[], name: string, total: "messages" | "busy_seconds"): number[] {
  const points = samples.flatMap(({ time_ms, actors }) =>
    actors
      .filter((actor) => actor.name === name)
      .map((actor) => ({ time_ms, value: actor[total] })),
  );
  return points.flatMap(({ time_ms, value }, index) => {
    const before = points[index - 1];
    return before && time_ms > before.time_ms && value >= before.value
      ? [((value - before.value) * 1000) / (time_ms - before.time_ms)]
      : [];
  });
}

function Sparkline({ values }: { values: number[] }) {
  const most = Math.max(1, ...values);
  const start = KEPT_SAMPLES - values.length;
  const points = values.map((value, index) => `${start + index},${1 - value / most}`);
  return (
    <svg class="sparkline" viewBox={`0 0 ${KEPT_SAMPLES} 1`} preserveAspectRatio="none" aria-hidden>
      <polyline points={points.join(" ")} />
    </svg>
  );
}

const COLUMNS: Column<Row>[] = [
  { title: "Actor", cell: ({ name }) => <b>{name}</b> },
  { title: "Instances", class: "number minor", cell: ({ instances }) => count(instances) },
  { title: "Mailbox", class: "number", cell: ({ mailbox }) => count(mailbox) },
  { title: "Last minute", class: "grow minor", cell: ({ rates }) => <Sparkline values={rates} /> },
  {
    title: "Messages/s",
    class: "number",
    cell: ({ rates }) => (rates.length > 0 ? count(Math.round(rates.at(-1) ?? 0)) : "–"),
  },
  { title: "In all", class: "number faint minor", cell: ({ messages }) => count(messages) },
  {
    title: "Busy",
    cell: ({ busy }) => (
      <div class="gauge">
        <Meter label="Share of a core" parts={[["busy", busy ?? 0]]} />
        <span>{busy === undefined ? "–" : percent(busy)}</span>
      </div>
    ),
  },
];

export function ActorsTool() {
  const live = useLive<Actors>("actors");
  const samples = useRef<Actors[]>([]);
  const rows = useMemo(() => {
    if (!live.data) return [];
    samples.current = [...samples.current, live.data].slice(-KEPT_SAMPLES);
    return live.data.actors.map((actor) => ({
      ...actor,
      rates: ratesOf(samples.current, actor.name, "messages"),
      busy: ratesOf(samples.current, actor.name, "busy_seconds").at(-1),
    }));
  }, [live.data]);
  return (
    <Loaded live={live}>
      {() => <Listing what="actors" columns={COLUMNS} rows={rows} texts={({ name }) => [name]} />}
    </Loaded>
  );
}
