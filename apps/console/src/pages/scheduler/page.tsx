import { useLive } from "../../api/live";
import type { AppPage, Preemption, Queue } from "../../api/types";
import { count, matches } from "../../lib/format";
import { useQuery, withQuery } from "../../lib/router";
import { Chip, Choices, Search } from "../../parts/filters";
import { Card, Page } from "../../parts/layout";
import { Loaded, NoMatch } from "../../parts/messages";
import { ACTIVE, AppTable, NoApps } from "../apps/table";
import { QueueAmounts, QueueUsers } from "./detail";
import { isWithin, Preemptions } from "./preemptions";
import { ShareLegend } from "./share";
import { QueueTree } from "./tree";

const SHOWN_APPS = 10;
const SEARCHABLE_QUEUES = 15;

export function SchedulerPage() {
  const query = useQuery();
  const [chosen, search] = [query("queue"), query("search")];
  const live = useLive<Queue[]>("queues");
  const preemptions = useLive<Preemption[]>("preemptions");
  const labels = [...new Set(live.data?.map(({ label }) => label))];
  const tree = live.data?.filter(({ label }) => label === query("label")) ?? [];
  const found = tree.filter(({ path }) => matches(search, path));
  const queue = tree.find(({ path }) => path === (chosen || "root"));
  return (
    <Page
      title="Scheduler"
      note="Choose a queue to see its users and applications."
      actions={
        <>
          <Chip name="queue" />
          {(tree.length > SEARCHABLE_QUEUES || search) && <Search label="Search queues" />}
          {labels.length > 1 && (
            <Choices
              label="Label"
              name="label"
              choices={labels.map((label) => [label, label || "Unlabelled nodes"])}
            />
          )}
        </>
      }
    >
      <Card title="Queues" actions={<ShareLegend />}>
        <Loaded live={live}>
          {() =>
            found.length > 0 ? (
              <QueueTree queues={found} chosen={chosen} flat={search !== ""} />
            ) : (
              <NoMatch what="queues" clear="/scheduler" />
            )
          }
        </Loaded>
      </Card>
      {queue && (
        <>
          <QueueApps queue={queue} />
          <div class="columns uneven">
            <QueueAmounts queue={queue} />
            <QueueUsers
              leaves={tree.filter(({ leaf, path }) => leaf && isWithin(path, queue.path))}
            />
          </div>
          <Preemptions live={preemptions} queue={queue} />
        </>
      )}
    </Page>
  );
}

function QueueApps({ queue }: { queue: Queue }) {
  const path = queue.path === "root" ? "" : queue.path;
  const live = useLive<AppPage>("apps", { queue: path, state: ACTIVE, limit: SHOWN_APPS });
  const total = live.data?.total ?? 0;
  return (
    <Card
      title={path ? `Active in ${queue.name}` : "Active applications"}
      note={total > SHOWN_APPS && `the newest ${SHOWN_APPS} of ${count(total)}`}
      actions={<a href={withQuery("/apps", { queue: path })}>All applications</a>}
    >
      <Loaded live={live}>
        {({ apps }) =>
          total > 0 ? (
            <AppTable apps={apps} />
          ) : (
            <NoApps title="All is quiet" queue={queue.leaf ? queue.name : undefined} />
          )
        }
      </Loaded>
    </Card>
  );
}
