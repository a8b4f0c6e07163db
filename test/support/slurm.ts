import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { hostname, userInfo } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";

async function findFreePorts(count: number) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as { port: number }).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/**
 * Starts an isolated single-node Slurm cluster on the loopback interface, with its key and state in `directory`.
 * Requires the packages slurmctld, slurmd, slurm-client and munge.
 */
export async function startSlurm(directory: string) {
  const getPath = (name: string) => join(directory, name);
  for (const name of ["state", "spool"]) mkdirSync(getPath(name), { recursive: true });
  writeFileSync(getPath("munge.key"), randomBytes(128), { mode: 0o600 });
  const [controllerPort, nodePort] = await findFreePorts(2);
  const [host] = hostname().split(".");
  const { username } = userInfo();
  writeFileSync(
    getPath("slurm.conf"),
    `ClusterName=test
SlurmctldHost=${host}(127.0.0.1)
SlurmctldPort=${controllerPort}
SlurmdPort=${nodePort}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=${username}
SlurmdUser=${username}
AuthInfo=socket=${getPath("munge.socket")}
StateSaveLocation=${getPath("state")}
SlurmdSpoolDir=${getPath("spool")}
SlurmctldPidFile=${getPath("slurmctld.pid")}
SlurmdPidFile=${getPath("slurmd.pid")}
SlurmctldLogFile=${getPath("slurmctld.log")}
SlurmdLogFile=${getPath("slurmd.log")}
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=${host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=hidden Nodes=ALL Hidden=YES State=UP
`,
  );
  const env = { SLURM_CONF: getPath("slurm.conf"), PATH: `${process.env.PATH}:/usr/sbin` };
  const spawnOptions = { env: { ...process.env, ...env } };
  const runProgram = (program: string, ...args: string[]) =>
    execFileSync(program, args, { ...spawnOptions, encoding: "utf8", stdio: "pipe" }).trim();

  const daemons = [];
  async function startDaemon(program: string, ...args: string[]) {
    const daemon = spawn(program, args, { ...spawnOptions, stdio: "ignore" });
    await once(daemon, "spawn");
    daemons.unshift({ daemon, exited: once(daemon, "exit") });
  }
  async function stopDaemons() {
    for (const { daemon, exited } of daemons) {
      daemon.kill();
      await exited;
    }
  }
  const waitUntil = (predicate: () => boolean) => vi.waitUntil(predicate, { timeout: 60_000, interval: 200 });

  try {
    const mungePathOptions = [
      `--key-file=${getPath("munge.key")}`,
      `--socket=${getPath("munge.socket")}`,
      `--pid-file=${getPath("munge.pid")}`,
      `--seed-file=${getPath("munge.seed")}`,
    ];
    await startDaemon("munged", "--foreground", "--force", ...mungePathOptions);
    await waitUntil(() => existsSync(getPath("munge.socket")));
    await startDaemon("slurmctld", "-D");
    await startDaemon("slurmd", "-D", "-N", host);
    await waitUntil(() => runProgram("sinfo", "--partition=main", "--noheader", "--format=%T") === "idle");
  } catch (error) {
    await stopDaemons();
    throw error;
  }
  return {
    env,
    runProgram,
    async stop() {
      runProgram("scancel", `--user=${username}`);
      await waitUntil(() => runProgram("squeue", "--noheader") === "").finally(stopDaemons);
    },
  };
}
