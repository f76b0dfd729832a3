import { useEffect, useRef } from "preact/hooks";
import type { Container } from "../../api/types";
import { useQuery } from "../../lib/router";
import { Badge } from "../../parts/badge";
import { Choices } from "../../parts/filters";
import { Card } from "../../parts/layout";
import { LogView } from "../../parts/log-view";
import { Refused } from "../../parts/messages";
import { shortId } from "./outcome";
import { useLog } from "./use-log";

/** If the reader has `asked` for this container, its log is brought into view. */
export function Logs(props: { app: number; id: string; container?: Container; asked: boolean }) {
  const { app, id, container, asked } = props;
  const end = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (asked) end.current?.scrollIntoView({ block: "nearest" });
  }, [id, asked]);
  const stream = useQuery()("stream") === "stderr" ? "stderr" : "stdout";
  return (
    <Card
      title="Logs"
      note={`${shortId(id)}${container ? ` on ${container.node}` : ""}`}
      actions={
        <>
          {container?.state === "running" && <Badge tone="busy" text="following" />}
          <Choices
            label="Stream"
            name="stream"
            choices={[
              ["", "stdout"],
              ["stderr", "stderr"],
            ]}
          />
        </>
      }
    >
      {container?.state === "granted" ? (
        <LogView label={stream}>
          <i>It has not started yet.</i>
        </LogView>
      ) : (
        <Output key={id + stream} app={app} id={id} stream={stream} container={container} />
      )}
      <div ref={end} />
    </Card>
  );
}

function Output(props: { app: number; id: string; stream: string; container?: Container }) {
  const { app, id, stream, container } = props;
  // The manager keeps this much of a container that failed, even when its node cannot.
  const saved = container?.stderr_tail;
  const { text, cut, ended, refusal } = useLog(id, stream, container?.state === "running");
  return (
    <>
      {refusal && !text ? (
        <Refused refusal={refusal} />
      ) : (
        <LogView label={stream}>
          {cut && <i>{`Earlier lines: heddle logs ${app} --container ${id}\n`}</i>}
          {text || <i>{ended ? `It wrote nothing to ${stream}.` : `Nothing on ${stream} yet.`}</i>}
        </LogView>
      )}
      {saved && (stream === "stdout" || refusal) && (
        <div class="last-words">
          <strong>Its last words on stderr</strong>
          <pre>{saved}</pre>
        </div>
      )}
    </>
  );
}
