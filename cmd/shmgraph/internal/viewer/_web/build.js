// Builds ../dist, which the Go package embeds. With --check it writes nothing, and fails if ../dist differs.
import { build } from "esbuild";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

const dist = "../dist";

const { outputFiles, metafile } = await build({
  entryPoints: { app: "src/main.tsx", layout: "src/graph/layout.ts", index: "src/index.html", icon: "src/icon.svg" },
  loader: { ".html": "copy", ".svg": "copy" },
  outdir: dist,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  banner: { js: "/* The libraries in this file, and their licences, are listed in licenses.txt. */" },
  metafile: true,
  write: false,
});

/** @param {string} folder */
function licenceOf(folder) {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (!file) throw new Error(`${folder} has no licence file`);
  const version = /"version":\s*"(.*?)"/.exec(readFileSync(join(folder, "package.json"), "utf8"))?.[1];
  return `== ${folder.replace(/.*node_modules\//, "")} ${version} ==\n\n${readFileSync(join(folder, file), "utf8").trim()}\n`;
}

const libraries = new Set(Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
const files = new Map(outputFiles.map((file) => [basename(file.path), Buffer.from(file.contents)]));
files.set("licenses.txt", Buffer.from([...libraries].sort().map(licenceOf).join("\n")));

if (process.argv.includes("--check")) {
  const present = new Map(readdirSync(dist).map((name) => [name, readFileSync(join(dist, name))]));
  const stale = [...new Set([...files.keys(), ...present.keys()])].filter(
    (name) => files.get(name)?.toString("hex") !== present.get(name)?.toString("hex"),
  );
  if (stale.length > 0) {
    console.error(`The bundle does not match its source: ${stale.join(", ")}. Run "make bundle".`);
    process.exitCode = 1;
  }
} else {
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(dist);
  for (const [name, contents] of files) writeFileSync(join(dist, name), contents);
}
