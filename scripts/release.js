// Builds release/: an archive of the plugin with its licences, and the krew manifest that installs it.
// The one argument is the URL of the folder in which the archive will be published.
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { create } from 'tar';

const root = fileURLToPath(new URL('..', import.meta.url));
const out = join(root, 'release');
const { name, version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const [folderUrl = pathToFileURL(out).href] = process.argv.slice(2);
const archive = `${name}-${version}.tar.gz`;

rmSync(out, { recursive: true, force: true });
mkdirSync(out);
const cwd = join(out, 'contents');
// Bytecode fits only the Node that built it, and differs from build to build.
cpSync(join(root, 'dist'), cwd, { recursive: true, filter: (path) => !path.endsWith('.v8') });
for (const each of ['LICENSE', 'schema']) cpSync(join(root, each), join(cwd, each), { recursive: true });
// With no times or owners in it, the same sources give the same checksum.
await create(
  { file: join(out, archive), cwd, gzip: true, portable: true, mtime: new Date(0) },
  readdirSync(cwd).sort(),
);
rmSync(cwd, { recursive: true });

const manifest = `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: rollout-await
spec:
  version: v${version}
  shortDescription: Say whether a deploy worked and, if not, why
  description: |
    Waits for a rollout and names the cause when it fails. It also diffs,
    applies server-side, and migrates objects from client-side apply.
  caveats: |
    It needs Node.js 20.19 or later on the PATH.
  platforms:
    - selector:
        matchExpressions:
          - { key: os, operator: In, values: [darwin, linux] }
      uri: ${JSON.stringify(`${folderUrl.replace(/\/$/, '')}/${archive}`)}
      sha256: ${createHash('sha256')
        .update(readFileSync(join(out, archive)))
        .digest('hex')}
      bin: kubectl-rollout_await
`;
writeFileSync(join(out, 'rollout-await.yaml'), manifest);
console.log(`release/${archive}\nrelease/rollout-await.yaml`);
