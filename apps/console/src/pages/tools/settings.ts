// Turns the manager's record of its configuration into the keys and units that a file would use.

import { UNSET, unsetInQueue } from "./unset";

/** For a key that is not set, the value is a comment that says what holds instead. */
export type Setting = [key: string, toml: string];

type Fields = Record<string, unknown>;
type Named = Record<string, string | number>;

const NEW_KEYS: [RegExp, string][] = [
  [/^credential$/, "manager.credential_lifetime"],
  [/^upload$/, "manager.upload_space"],
  [/^(listen|advertise|admins|network_threads)$/, "manager.$1"],
  [/^policy\.(locality|preemption|backfill)\./, "$1."],
  [/^policy\./, "scheduling."],
  [/^gateway\./, "hadoop."],
  [/^quarantine\.seconds$/, "quarantine.time"],
  [/^(node\.(log|cache|image_cache|scratch)|history\.input)$/, "$1_size"],
  [/^node\.min_free$/, "node.min_free_disk"],
  [/\.is_parent$/, ".parent"],
];
const FRACTIONS =
  /\.(\w+_share|\w+_headroom|reclaim_up_to|tolerance|round_limit|pace|min_utilisation)$/;
const NOT_IN_TEMPLATES = {
  is_parent: undefined,
  per_user: undefined,
  auto_create: undefined,
  auto_create_depth: undefined,
};
const TIME_UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 });

const quoted = (name: string) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name));
const percentage = (value: number) => `${Number(value.toFixed(6))}%`;
const mebibytes = (mib: number) => (mib % 1024 === 0 ? `${mib / 1024}G` : `${mib}M`);

function time(ms: number): string {
  if (ms <= 0) return ms < 0 ? "never" : "0s";
  const [name, unit] = TIME_UNITS.find(([, unit]) => ms % unit === 0) ?? ["ms", 1];
  return `${ms / unit}${name}`;
}

function toml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toml).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const pairs = Object.entries(value).map(([name, inner]) => `${quoted(name)} = ${toml(inner)}`);
  return `{ ${pairs.join(", ")} }`;
}

function amount(resource: string, value: number): string | number {
  if (resource === "memory") return mebibytes(value);
  return resource === "cores" ? value / 1000 : value;
}

const byName = (list: unknown, name: string, value: string) =>
  Object.fromEntries((list as Fields[]).map((item) => [item[name] as string, item[value]]));

/** What a file leaves out is zero or empty here. */
function size({ milli_cores: cores, memory_mib: memory, named = [] }: Fields): Named | undefined {
  const parts = Object.entries({ cores, memory, ...byName(named, "name", "amount") })
    .filter(([, value]) => value)
    .map(([name, value]) => [name, amount(name, value as number)] as const);
  return parts.length > 0 ? Object.fromEntries(parts) : undefined;
}

function share(portions: unknown): unknown {
  const parts = (portions as Named[]).map(({ resource = "", ...portion }) => {
    const [kind, value] = Object.entries(portion)[0] as [string, number];
    const text = {
      percent: percentage(value),
      percent_of_cluster: `${percentage(value)} of cluster`,
      weight: `${value}w`,
    }[kind];
    return [resource as string, text ?? amount(resource as string, value)] as const;
  });
  return parts[0]?.[0] === "" ? parts[0][1] : Object.fromEntries(parts);
}

function bounds(key: string, fields: Fields): Setting[] {
  const { label, min_share_raises_max: raises, own_master_share, master_share, ...shares } = fields;
  const table = label ? `${key}.label.${quoted(label as string)}` : key;
  const more = flatten(table, {
    min_share_raises_max: raises || !label ? raises : undefined,
    master_share: own_master_share ? master_share : undefined,
  });
  const given = Object.entries(shares).map(([name, portions]): Setting => {
    const value = share(portions);
    return typeof value === "string" && value.endsWith("w")
      ? [`${table}.weight`, value.slice(0, -1)]
      : [`${table}.${name}`, toml(value)];
  });
  return [...given, ...more];
}

/** A template's path is its queue's, with a star for each level below that. */
function tableOf(path: string, isParent: boolean): string {
  const parts = path.split(".");
  const stars = parts.filter((part) => part === "*").length;
  const own = quoted(parts.slice(0, parts.length - stars).join(".") || "root");
  const last = isParent ? ".parent_template" : ".leaf_template";
  return `queues.${own}${stars > 0 ? ".parent_template".repeat(stars - 1) + last : ""}`;
}

function mapping({ sets_default, queue, must_exist, otherwise, ...rest }: Fields): Fields {
  return {
    ...rest,
    ...(queue === undefined ? {} : { [sets_default ? "default" : "queue"]: queue }),
    ...(must_exist === "nothing" ? {} : { must_exist }),
    ...(otherwise === "next" ? {} : { otherwise: otherwise === "reject" ? otherwise : "default" }),
  };
}

const withoutGuarantee = (fields: Fields) =>
  Object.fromEntries(Object.entries(fields).filter(([name]) => name !== "guarantee"));

function unset(given: Setting[], prefix: string, meanings: Record<string, string>): Setting[] {
  return Object.entries(meanings)
    .map(([name, meaning]): Setting => [prefix + name, `# not set: ${meaning}`])
    .filter(([key]) => !given.some(([other]) => `${other}.`.startsWith(`${key}.`)));
}

function queue(fields: Fields, templateTables: Set<string>): Setting[] {
  const { path, bounds: all, stopped, pack, share_by, user_weights: weights, ...rest } = fields;
  const key = tableOf(path as string, rest.is_parent as boolean);
  const implied = (path as string).endsWith("*") ? NOT_IN_TEMPLATES : {};
  const own = (all as Fields[]).map((each) => (path ? each : withoutGuarantee(each)));
  const given = [
    ...own.flatMap((each) => bounds(key, each)),
    ...flatten(key, {
      state: stopped ? "stopped" : "running",
      placement: pack ? "pack" : "spread",
      share_by: rest.is_parent ? (share_by === "fifo" ? "guarantee" : share_by) : undefined,
      ...rest,
      weigh_history: rest.is_parent ? rest.weigh_history : undefined,
      child_max: rest.child_max && share(rest.child_max),
      ...implied,
    }),
    ...(weights
      ? [[`${key}.user_weights`, toml(byName(weights, "user", "value"))] as Setting]
      : []),
  ];
  const lacking = unset(given, `${key}.`, unsetInQueue(!path, rest.is_parent as boolean));
  // Templates have rows of their own.
  return [...given, ...lacking.filter(([name]) => !templateTables.has(name))];
}

function scalar(field: string, value: unknown): unknown {
  if (typeof value !== "number") return value;
  if (/(_time_limit|_lifetime|\.max_idle)_ms$/.test(field) && value === 0) return "none";
  if (field.endsWith(".yield_for_ms") && value < 0) return "forever";
  if (field.endsWith("_ms")) return time(value);
  if (field.endsWith("seconds")) return time(value * 1000);
  if (field.endsWith("_mib")) return value > 0 ? mebibytes(value) : undefined;
  if (value < 0 && !/\.(default_)?priority$/.test(field)) return "none";
  return FRACTIONS.test(field) ? percentage(value * 100) : value;
}

function flatten(table: string, fields: Fields): Setting[] {
  return Object.entries(fields).flatMap(([name, raw]): Setting[] => {
    const field = table ? `${table}.${quoted(name)}` : name;
    const nested = typeof raw === "object" && !Array.isArray(raw);
    if (nested && !("milli_cores" in (raw as Fields))) return flatten(field, raw as Fields);
    const value = nested ? size(raw as Fields) : scalar(field, raw);
    const key = NEW_KEYS.reduce(
      (key, [from, to]) => key.replace(from, to),
      field.replace(/_(ms|seconds|mib)$/, ""),
    );
    return value === undefined ? [] : [[key, toml(value)]];
  });
}

function userCaps(caps: Named[]): Setting[] {
  return caps.map(({ user, resource, amount: most }) => [
    `${user ? `users.${quoted(user as string)}.max` : "scheduling.max_per_user"}.${quoted(resource as string)}`,
    toml((most as number) < 0 ? "none" : amount(resource as string, most as number)),
  ]);
}

function byTable(settings: Setting[]): Setting[] {
  const topOf = ([key]: Setting) => key.split(".")[0];
  const tables = [...new Set(settings.map(topOf))];
  return tables.flatMap((table) => settings.filter((setting) => topOf(setting) === table));
}

export function settingsOf(config: object): Setting[] {
  const { policy, node, http, etcd, proxy_users, ...manager } = config as Record<string, Fields>;
  const lists = policy as Record<string, Fields[]>;
  const { queues, templates, users, mappings, user_caps, ...scheduling } = lists;
  const { fetchers = [], gpu_devices = [], first_port, last_port, ...nodeRest } = node ?? {};
  const { members, prefix, ...etcdRest } = etcd ?? {};

  const proxies = (proxy_users as unknown as Fields[] | undefined) ?? [];
  const limits = users?.map(({ user, value }) => [user, { max_running_apps: value }]);
  const general = [
    ...flatten("", {
      store: members ? `etcd://${(members as string[]).join()}${prefix as string}` : "sqlite",
      etcd: members ? etcdRest : {},
      ...manager,
      advertise: (manager.advertise as string | undefined)?.split(","),
      http: { ...http, off: undefined },
      node: {
        ...nodeRest,
        gpus: (gpu_devices as Fields[]).length > 0 ? gpu_devices : undefined,
        ports: node && [first_port, last_port].join("-"),
        fetch: byName(fetchers, "scheme", "command"),
      },
      policy: scheduling,
      users: Object.fromEntries(limits ?? []),
      mappings: mappings?.map(mapping),
      proxy_users: Object.fromEntries(proxies.map(({ name, ...rule }) => [name as string, rule])),
    }),
    ...userCaps((user_caps ?? []) as Named[]),
  ];
  const templateTables = new Set(
    templates?.map(({ path, is_parent }) => tableOf(path as string, is_parent as boolean)),
  );
  return [
    ...byTable([...general, ...unset(general, "", UNSET)]),
    ...[...(queues ?? []), ...(templates ?? [])].flatMap((each) => queue(each, templateTables)),
  ];
}
