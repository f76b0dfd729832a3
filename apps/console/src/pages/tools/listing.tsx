import { matches } from "../../lib/format";
import { here, useQuery } from "../../lib/router";
import { NoMatch } from "../../parts/messages";
import { type Column, Pager, Table, usePage } from "../../parts/table";

/** A paged table of those rows whose text has what the page's search box holds. */
export function Listing<Row>(props: {
  what: string;
  columns: Column<Row>[];
  rows: Row[];
  /** The first names the row. */
  texts: (row: Row) => [string, ...string[]];
}) {
  const search = useQuery()("search");
  const found = props.rows.filter((row) => matches(search, ...props.texts(row)));
  const rows = usePage(found);
  if (found.length === 0) return <NoMatch what={props.what} clear={here({ search: null })} />;
  return (
    <>
      <Table
        label={props.what}
        columns={props.columns}
        rows={rows}
        rowKey={(row) => props.texts(row)[0]}
      />
      <Pager total={found.length} />
    </>
  );
}
