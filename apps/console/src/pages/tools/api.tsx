import { API } from "../../api/client";
import { usePolled } from "../../api/live";
import { Command, Loaded } from "../../parts/messages";
import type { Column } from "../../parts/table";
import { Listing } from "./listing";

const DESCRIPTION = `${API}openapi.json`;
const REFRESH_MS = 60_000;

interface Call {
  method: string;
  path: string;
  summary: string;
}

function callsIn(text: string): Call[] {
  const { paths } = JSON.parse(text) as { paths: Record<string, Record<string, Partial<Call>>> };
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { summary }]) =>
      summary ? [{ method: method.toUpperCase(), path, summary }] : [],
    ),
  );
}

const COLUMNS: Column<Call>[] = [
  {
    title: "Method",
    cell: ({ method }) => <span class={method === "GET" ? "tag" : "tag changes"}>{method}</span>,
  },
  { title: "Path", cell: ({ path }) => <code>{path}</code> },
  { title: "Purpose", class: "grow prose", cell: ({ summary }) => summary },
];

export function ApiTool() {
  return (
    <Loaded live={usePolled(DESCRIPTION, REFRESH_MS)}>
      {(text) => (
        <>
          <header>
            <Command
              text={`curl -H "Authorization: Bearer $(heddle token)" ${location.origin}${API}apps`}
            />
            <div class="actions">
              <a href={DESCRIPTION} target="_blank">
                OpenAPI description
              </a>
              <a href="/licences.txt" target="_blank">
                Licences
              </a>
            </div>
          </header>
          <Listing
            what="calls"
            columns={COLUMNS}
            rows={callsIn(text)}
            texts={({ method, path, summary }) => [`${method} ${path}`, summary]}
          />
        </>
      )}
    </Loaded>
  );
}
