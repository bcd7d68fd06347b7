import { createReadStream } from 'node:fs';
import { type AwaitOptions, InputError, type KindRule, parseRules } from '@rollout-await/core';
import { builtinByName, type GraceSetting, parseGrace, parseWaiver, RULE_LIMITS } from '@rollout-await/core/internal';
import { choice, duration, type Flag, integer, text, texts, toggle, type Values } from './flag.js';

export const CONCURRENCY = integer('Requests at once, not counting watches (32)', 1);

const GRACE: Flag<GraceSetting> = {
  placeholder: '[REASON=]DURATION',
  describe: 'How long a stuck cause may last (60s)',
  read(values, name) {
    try {
      return parseGrace(values.join());
    } catch (error) {
      throw error instanceof InputError ? new InputError(`--${name}: ${error.message}`) : error;
    }
  },
};

export const WAIVE: Flag<readonly string[]> = {
  placeholder: 'REASON[:TYPE/NAME]',
  describe: 'Do not fail or refuse for this; repeatable',
  read(values, name) {
    try {
      return values
        .map(parseWaiver)
        .map(({ reason, type, name }) =>
          type ? `${reason}:${builtinByName(type)?.kind.toLowerCase() ?? type}/${name}` : reason,
        );
    } catch (error) {
      throw error instanceof InputError ? new InputError(`--${name}: ${error.message}`) : error;
    }
  },
};

const EXPECT_SOURCE: Flag<string> = {
  placeholder: 'REVISION',
  describe: 'Wait until Flux or Argo CD has applied this',
  read([revision = '', ...more], name) {
    if (more.length > 0) throw new InputError(`--${name} takes one revision. For another source, run a second wait.`);
    return revision;
  },
};

export const SHOW_SECRETS = toggle('Print Secret values');

export const VERDICT_FLAGS = {
  grace: GRACE,
  waive: WAIVE,
  'allow-suspended': toggle('Let paused and suspended objects pass'),
  'min-ready': text('N|N%', 'This many new pods are enough'),
  strict: toggle('Do not accept an object of unverified health'),
  for: texts('CONDITION', 'condition=X[=V], jsonpath=..., create, delete'),
  'ready-when': text('CEL', 'Ready when this holds'),
  'failed-when': text('CEL', 'Failed when this holds'),
  rules: texts('FILE', "Rules per kind, as Flux's healthCheckExprs", { isPath: true }),
  'log-lines': integer('Log lines for each cause; 0 reads none (10)'),
  'show-secrets': SHOW_SECRETS,
};

export const WAIT_FLAGS = {
  timeout: duration('One deadline for everything; 0 is never (10m)'),
  ...VERDICT_FLAGS,
  'fail-fast': toggle('=false: stuck causes wait for the timeout'),
  concurrency: CONCURRENCY,
  logs: choice(['jobs', 'all'], "Stream Jobs' logs; all: new pods' too", { bare: 'jobs', takesNextWord: /^all$/ }),
  'keep-going': toggle('After a failure, wait for the other objects'),
  revision: integer('Await this revision; a later one is a failure'),
  'stable-for': duration('Stay ready, with no restart, this long'),
  'wait-for-old-pods': toggle("Wait until the old revision's pods are gone"),
  'expect-image': texts('REF', 'Wait until the template runs this image'),
  'expect-source': EXPECT_SOURCE,
};

async function readRules(file: string): Promise<readonly KindRule[]> {
  const { buffer } = await import('node:stream/consumers');
  // One byte past the limit is enough to have an endless file refused.
  const bytes = await buffer(createReadStream(file, { end: RULE_LIMITS.bytes })).catch(
    (error: NodeJS.ErrnoException) => {
      throw new InputError(`--rules: cannot read ${file} (${error.code}). Check the path.`);
    },
  );
  return parseRules(bytes, file);
}

export async function waitOptionsFrom(flags: Values<typeof WAIT_FLAGS>): Promise<AwaitOptions> {
  return {
    concurrency: flags.concurrency,
    strict: flags.strict,
    for: flags.for,
    readyWhen: flags['ready-when'],
    failedWhen: flags['failed-when'],
    rules: flags.rules && (await Promise.all(flags.rules.map(readRules))).flat(),
    timeoutMs: flags.timeout,
    ...flags.grace,
    failFast: flags['fail-fast'],
    keepGoing: flags['keep-going'],
    allowSuspended: flags['allow-suspended'],
    revision: flags.revision,
    stableForMs: flags['stable-for'],
    waitForOldPods: flags['wait-for-old-pods'],
    expectImages: flags['expect-image'],
    expectSource: flags['expect-source'],
    minReady: flags['min-ready'],
    logLines: flags['log-lines'],
    logs: flags.logs,
    waive: flags.waive,
    showSecrets: flags['show-secrets'],
  };
}
