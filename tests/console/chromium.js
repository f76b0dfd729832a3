// How the tests and load-time start the machine's own Chromium.
const { execFileSync } = require("node:child_process");

/** @type {import("@playwright/test").LaunchOptions} */
exports.launchOptions = {
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  // It talks to nothing but the cluster.
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
};
