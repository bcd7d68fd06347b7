import { delimiter, dirname } from 'node:path';
import { ensureHelm } from '@rollout-await/testbed';
import type { Manifest } from './manifests.js';
import type { Namespace, PluginOptions } from './namespace.js';

/** Keeps its password by looking it up. */
export const LOOKED_UP_SECRET = `{{- $live := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: { name: db }
data:
  password: {{ if $live }}{{ $live.data.password }}{{ else }}{{ randAlphaNum 24 | b64enc }}{{ end }}
`;

/** Writes a chart, and returns its folder. A file is a template unless its name has a folder or is `values.yaml`. */
export function writeChart(
  ns: Namespace,
  files: Record<string, string | Manifest>,
  folder = 'chart',
  version = '1.0.0',
): string {
  ns.file(`${folder}/Chart.yaml`, `apiVersion: v2\nname: app\nversion: ${version}\n`);
  for (const [name, content] of Object.entries(files)) {
    const path = /\/|^(values|Chart)\.yaml$/.test(name) ? name : `templates/${name}`;
    // Spaces keep JSON's own braces apart from a template's.
    ns.file(`${folder}/${path}`, typeof content === 'string' ? content : JSON.stringify(content, null, 1));
  }
  return folder;
}

/** The plugin and Helm itself, for the release `shop`, with that major version of Helm on the PATH. */
export async function usingHelm(ns: Namespace, major: 3 | 4 = 4) {
  const program = await ensureHelm({}, major);
  const PATH = [dirname(program), dirname(process.execPath), process.env.PATH].join(delimiter);
  async function plugin(args: readonly string[], { env, ...options }: PluginOptions = {}) {
    const result = await ns.plugin(args, { ...options, env: { PATH, ...env } });
    return { ...result, output: result.stdout + result.stderr };
  }
  const chart = ['--chart=chart', '--release=shop'];
  return {
    plugin,
    apply: (...flags: string[]) => plugin(['apply', ...chart, '--stable-for=0', '--grace=5s', ...flags]),
    diff: (...flags: string[]) => plugin(['diff', ...chart, ...flags]),
    async helm(words: string): Promise<string> {
      const { code, stdout, stderr } = await ns.shell(`"$PROGRAM" ${words}`, { env: { PROGRAM: program } });
      if (code !== 0) throw new Error(`helm ${words} failed: ${stderr}`);
      return stdout;
    },
  };
}
