import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { example, fetchExplanation, pollValue, server, serverUrl } from "../../support/web-page.ts";

const getWorkerPids = () =>
  String(execFileSync("pgrep", ["-P", String(server.pid), "-f", "server/worker"]))
    .trim()
    .split("\n")
    .map(Number);

test("the server replaces worker processes that exit", async () => {
  for (const pid of getWorkerPids()) process.kill(pid, "SIGKILL");
  await pollValue(async () => (await fetchExplanation(example)).discussion).toBe(example.id);
});

test("the server listens on loopback, and exits with its workers on SIGTERM", async () => {
  const workerPids = getWorkerPids();
  expect(new URL(serverUrl).hostname).toBe("127.0.0.1");
  server.kill("SIGTERM");
  expect(await once(server, "exit")).toEqual([0, null]);
  for (const pid of workerPids) expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});
