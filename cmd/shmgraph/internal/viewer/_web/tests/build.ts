import { execFileSync } from "node:child_process";
import { resolve } from "node:path";

export const root = resolve(import.meta.dirname, "../../../../../..");
export const command = resolve(root, "bin/shmgraph");
/** The Go tests' binary, which plays the agents of roles_test.go. */
export const agents = resolve(root, "bin/viewer.test");

export default function build(): void {
  execFileSync("go", ["build", "-o", command, "./cmd/shmgraph"], { cwd: root, stdio: "inherit" });
  execFileSync("go", ["test", "-c", "-o", agents, "./cmd/shmgraph/internal/viewer"], { cwd: root, stdio: "inherit" });
}
