import { usePolled } from "../../api/live";
import { count } from "../../lib/format";
import { Loaded } from "../../parts/messages";
import type { Column } from "../../parts/table";
import { Listing } from "./listing";

const REFRESH_MS = 5000;
const OPEN_SAMPLES = 8;
const SHOWN_SAMPLES = 200;

interface Family {
  name: string;
  help: string;
  type: string;
  /** What follows the family's name, and the value. */
  samples: [series: string, value: string][];
}

/** Reads Prometheus's text format, in which a family's comments come before its samples. */
function parse(text: string): Family[] {
  const families: Family[] = [];
  for (const line of text.split("\n")) {
    const [, kind, name, rest = ""] = /^# (HELP|TYPE) (\S+) (.*)/.exec(line) ?? [];
    if (name && name !== families.at(-1)?.name) {
      families.push({ name, help: "", type: "", samples: [] });
    }
    const family = families.at(-1);
    if (family && kind) {
      family[kind === "HELP" ? "help" : "type"] = rest;
    } else if (family && line.startsWith(family.name)) {
      const space = line.lastIndexOf(" ");
      family.samples.push([line.slice(family.name.length, space), line.slice(space + 1)]);
    }
  }
  return families;
}

function Samples({ samples }: Family) {
  const list = (
    <dl class="samples">
      {samples.slice(0, SHOWN_SAMPLES).map(([series, value]) => (
        <div key={series}>
          <dt>{series.replace(/^\{|\}$/g, "").replace("{", " ")}</dt>
          <dd>
            {Number(value) >= 1 ? count(Number(value)) : Number(Number(value).toPrecision(3))}
          </dd>
        </div>
      ))}
    </dl>
  );
  if (samples.length <= OPEN_SAMPLES) return list;
  return (
    <details>
      <summary>
        {samples.length > SHOWN_SAMPLES && `The first ${SHOWN_SAMPLES} of `}
        {count(samples.length)} series
      </summary>
      {list}
    </details>
  );
}

const COLUMNS: Column<Family>[] = [
  {
    title: "Metric",
    class: "prose top",
    cell: ({ name, type, help }) => (
      <>
        <code>{name}</code>
        <span class="tag">{type}</span>
        <small>{help}</small>
      </>
    ),
  },
  { title: "Values", class: "prose half", cell: (family) => <Samples {...family} /> },
];

export function MetricsTool() {
  return (
    <Loaded live={usePolled("/metrics", REFRESH_MS)}>
      {(text) => (
        <Listing
          what="metrics"
          columns={COLUMNS}
          rows={parse(text)}
          texts={({ name, help }) => [name, help]}
        />
      )}
    </Loaded>
  );
}
