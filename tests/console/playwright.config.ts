import { defineConfig } from "@playwright/test";
import { launchOptions } from "./chromium";

export default defineConfig({
  outputDir: "../../build/console-failures",
  reporter: "list",
  forbidOnly: true,
  // Each test has a cluster of its own, and spends much of its time waiting for it.
  fullyParallel: true,
  workers: 3,
  timeout: 90_000,
  expect: { timeout: 30_000 },
  use: { launchOptions, viewport: { width: 1400, height: 900 }, screenshot: "only-on-failure" },
});
