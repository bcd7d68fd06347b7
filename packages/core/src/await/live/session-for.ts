import type { Cluster } from '../../cluster/cluster.js';
import { isSecret } from '../../mask/secret-fields.js';
import { errorReport } from '../../model/errors.js';
import type { AwaitOptions, Mode } from '../engine/options.js';
import { waitsFor } from '../rules/user-rules.js';
import { resolveOverview, resolveSelection } from '../targets/resolve.js';
import type { Selection } from '../targets/selection.js';
import { Session } from './session.js';

/** Beyond this, one list across all namespaces is cheaper than one in each. Where it is refused, each is listed. */
const MANY_NAMESPACES = 32;

/** A session that gets its targets as soon as they are resolved. */
export function sessionFor(cluster: Cluster, selection: Selection, options: AwaitOptions, mode: Mode): Session {
  const namespaces = new Set(selection.manifests?.map(({ object }) => object.metadata.namespace));
  const session = new Session(cluster, options, mode, selection.allNamespaces || namespaces.size > MANY_NAMESPACES);
  const { manifests = [], release } = selection;
  for (const { object } of manifests) if (isSecret(object)) session.masker.learn(object);
  session.release = release;
  async function resolve(): Promise<void> {
    const resolver = mode === 'wait' ? resolveSelection : resolveOverview;
    const {
      targets,
      queries,
      warnings = [],
      coming = [],
      settled,
    } = await resolver(cluster, selection, options.signal);
    // These pass on events and logs as they come, whatever the verdict.
    if (release && (mode === 'follow' || options.record || options.logs))
      await session.podSecrets.learnRelease(cluster.namespace, release);
    session.checkNamespaces([...targets.map(({ ref }) => ref), ...queries].map(({ namespace }) => namespace));
    for (const message of warnings) session.push({ type: 'warning', message });
    for (const target of mode === 'follow' ? [...targets, ...coming] : targets)
      session.push({ type: 'target', target });
    for (const query of queries) session.push({ type: 'query', query });
    // A watch goes on through later revisions, and a wait for a deletion does not care how they went.
    const needsOutcome = mode !== 'follow' && !waitsFor(options, 'delete');
    const later = needsOutcome ? await settled?.(mode === 'wait', session.closed) : undefined;
    for (const target of later?.targets ?? []) session.push({ type: 'target', target });
    if (later?.failure) session.push({ type: 'failed', ...later.failure });
    session.push({ type: 'sealed' });
  }
  resolve().catch((error: unknown) => session.push({ type: 'stop', outcome: 'error', error: errorReport(error) }));
  return session;
}
