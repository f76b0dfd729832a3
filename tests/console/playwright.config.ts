import { defineConfig } from "@playwright/test";
import { launchOptions } from "./chromium";

export default defineConfig({
  outputDir: "../../build/console-failures",
  reporter: "list",
  forbidOnly: true,
  // A second cluster could take the port of a manager that a test is restarting.
  workers: 1,
  timeout: 90_000,
  expect: { timeout: 30_000 },
  use: { launchOptions, viewport: { width: 1400, height: 900 }, screenshot: "only-on-failure" },
});
