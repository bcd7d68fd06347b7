// Follows kubectl's pkg/kuberc/kuberc.go and marshal.go, and ValidatePluginPolicy in client-go's auth/exec/exec.go.
import { accessSync } from 'node:fs';
import path from 'node:path';
import { decodeText } from '../../model/encoding.js';
import { InputError } from '../../model/errors.js';
import { isMap } from '../../model/json.js';
import { ConfigFields } from '../config/fields.js';
import { codeOf, readRequired } from '../config/files.js';
import { kubeFolder } from '../config/load.js';
import { parseConfigYaml } from '../config/parse.js';
import type { CredentialOptions } from './credentials.js';

/** Which credential plugins may run. `file` is the kuberc that says so. */
export type PluginPolicy =
  | { readonly type: 'AllowAll' }
  | { readonly type: 'DenyAll'; readonly file: string }
  | { readonly type: 'Allowlist'; readonly file: string; readonly commands: readonly string[] };

interface AllowlistEntry {
  readonly command?: string | undefined;
  /** The word for `command` in kubectl 1.35. */
  readonly name?: string | undefined;
}

interface Preference {
  readonly policy?: string | undefined;
  readonly allowlist?: readonly AllowlistEntry[] | undefined;
  readonly unknownFields: readonly string[];
}

type KubercOptions = Pick<CredentialOptions, 'env' | 'kuberc' | 'onWarning'>;

const ALLOW_ALL: PluginPolicy = { type: 'AllowAll' };
const POLICY = 'credentialPluginPolicy';
const ALLOWLIST = 'credentialPluginAllowlist';

/** What each version calls a command's defaults and their options, and the other fields that it has. */
const VERSIONS = new Map([
  ['kubectl.config.k8s.io/v1beta1', { defaults: 'defaults', options: 'options', others: [POLICY, ALLOWLIST] }],
  ['kubectl.config.k8s.io/v1alpha1', { defaults: 'overrides', options: 'flags', others: [] }],
]);

export function kubercFile({ env, kuberc }: KubercOptions): string {
  return kuberc || env.KUBERC || path.join(kubeFolder(env), 'kuberc');
}

export function readPluginPolicy(options: KubercOptions): PluginPolicy {
  const { env, kuberc, onWarning } = options;
  const offSwitch =
    env.KUBECTL_KUBERC?.toLowerCase() === 'false' ? 'KUBECTL_KUBERC=false' : env.KUBERC === 'off' && 'KUBERC=off';
  if (offSwitch && kuberc) throw new InputError(`--kuberc cannot be used with ${offSwitch}; drop one of them`);
  if (offSwitch) return ALLOW_ALL;

  const file = kubercFile(options);
  const namedBy = kuberc ? '--kuberc' : env.KUBERC && 'KUBERC';
  if (!namedBy && isAbsent(file)) return ALLOW_ALL;
  let preference: Preference | undefined;
  try {
    preference = firstPreference(readText(file, namedBy), file);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    if (isUnknownTag(error)) throw new InputError(`${error.message}; remove the tag, which begins with "!"`);
    if (namedBy) throw error;
    onWarning?.(
      `${error.message}. As in kubectl, the file is ignored and any credential plugin may run until you fix it`,
    );
  }
  for (const name of preference?.unknownFields ?? [])
    onWarning?.(`${file}: the field "${name}" is unknown in this apiVersion, and is ignored`);
  return preference ? policyOf(preference, file) : ALLOW_ALL;
}

/** A file in a folder that may not be searched is unreadable, which is not the same as absent. */
function isAbsent(file: string): boolean {
  try {
    accessSync(file);
    return false;
  } catch (error) {
    return codeOf(error) === 'ENOENT';
  }
}

function readText(file: string, namedBy: string | undefined): string {
  try {
    // kubectl's YAML parser takes each of these for a line break.
    return decodeText(readRequired(file, 'kuberc'), file).replace(/\r\n|[\r\u0085\u2028\u2029]/g, '\n');
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const remedy = namedBy ? `set ${namedBy} to a file that you can read` : 'make it a file that you can read';
    throw new InputError(`${error.message}; ${remedy}`);
  }
}

/** kubectl reads past a tag that our parser refuses, so it may well enforce the policy of such a document. */
function isUnknownTag({ message }: InputError): boolean {
  return message.endsWith('is not valid YAML: unknown tag');
}

/** A file may hold a document for each version of kubectl, so documents that cannot be read are skipped. */
function firstPreference(text: string, file: string): Preference | undefined {
  let fault: InputError | undefined;
  for (const document of documentsIn(text, file)) {
    try {
      return preferenceFrom(parseConfigYaml(document, file, 'kuberc'), file);
    } catch (error) {
      if (!(error instanceof InputError) || isUnknownTag(error)) throw error;
      fault = error;
    }
  }
  if (fault) throw fault;
  return undefined;
}

/** Each document begins with an empty line for every line before it, so an error's line counts from the top of the file. */
function* documentsIn(text: string, file: string): Generator<string> {
  const lines = [...text.split('\n'), '---'];
  let start = 0;
  for (const [index, line] of lines.entries()) {
    if (!line.startsWith('---')) continue;
    if (!/^---\s*(#|$)/.test(line))
      throw new InputError('the kuberc has text after "---"; move it to the next line', { file, line: index + 1 });
    // kubectl does not read what follows the end marker of a document.
    const [document = ''] = lines
      .slice(start, index)
      .join('\n')
      .split(/^\.\.\.(?!\S)/m);
    if (document.trim() !== '') yield `${'\n'.repeat(start)}${document}\n`;
    start = index + 1;
  }
}

function preferenceFrom(document: unknown, file: string): Preference {
  const root = new ConfigFields(isMap(document) ? document : {}, file);
  // kubectl finds these two fields, and no others, in upper or lower case.
  const inAnyCase = (name: string): string | undefined =>
    root.text(name) ?? root.text(root.keys().find((key) => key.toLowerCase() === name.toLowerCase()) ?? name);
  const version = VERSIONS.get(inAnyCase('apiVersion') ?? '');
  if (!version || inAnyCase('kind') !== 'Preference') {
    throw new InputError(
      `${file} is not a kuberc: it should have apiVersion kubectl.config.k8s.io/v1beta1 and kind Preference`,
    );
  }
  // Only the policy is used, but a value of the wrong type anywhere makes kubectl skip the document.
  for (const entry of [...root.maps(version.defaults), ...root.maps('aliases')]) {
    entry.text('command');
    for (const option of entry.maps(version.options)) for (const name of ['name', 'default']) option.text(name);
  }
  for (const alias of root.maps('aliases')) {
    alias.text('name');
    for (const name of ['prependArgs', 'appendArgs']) alias.texts(name);
  }

  const known = ['apiVersion', 'kind', 'aliases', version.defaults, ...version.others];
  const unknownFields = root.keys().filter((name) => !known.includes(name));
  if (!known.includes(POLICY)) return { unknownFields };
  const entries = root.raw(ALLOWLIST) === undefined ? undefined : root.maps(ALLOWLIST);
  const allowlist = entries?.map((entry) => ({ name: entry.text('name'), command: entry.text('command') }));
  return { unknownFields, policy: root.text(POLICY), allowlist };
}

function policyOf({ policy: type = 'AllowAll', allowlist }: Preference, file: string): PluginPolicy {
  const wrong = (message: string): InputError => new InputError(`${file}: ${message}`);
  if (type === 'AllowAll' || type === 'DenyAll') {
    if (allowlist) throw wrong(`${ALLOWLIST} needs "${POLICY}: Allowlist"; set that, or remove the list`);
    return { type, file };
  }
  if (type !== 'Allowlist') throw wrong(`${POLICY} must be AllowAll, DenyAll or Allowlist, not "${type}"`);
  if (!allowlist?.length) throw wrong(`the policy Allowlist needs entries in ${ALLOWLIST}; to allow none, use DenyAll`);
  const commands = allowlist.map(({ name, command = name }, index) => {
    // kubectl 1.35 enforces the name and later versions ignore the whole document, so neither reading is safe.
    if (name && name !== command) throw wrong(`${ALLOWLIST}[${index}] has both name and command; keep only one`);
    if (!command) throw wrong(`${ALLOWLIST}[${index}] has no command; add one, or remove the entry`);
    const clean = path.normalize(command).replace(/(?<=.)\/$/, '');
    if (clean !== command) throw wrong(`${ALLOWLIST}[${index}] must be spelled "${clean}", not "${command}"`);
    return command;
  });
  return { type, file, commands };
}
