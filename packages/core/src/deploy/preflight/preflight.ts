import { placeOf } from '../../manifest/locate.js';
import type { Masker } from '../../mask/masker.js';
import { InputError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { labelOf, refOf } from '../../model/object.js';
import type { Path } from '../../model/preflight-finding.js';
import { titleOf } from '../../model/reasons.js';
import type { Forecast, Problem } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import type { PreviewOptions } from '../options.js';
import type { Plan } from '../plan/plan.js';
import type { CheckedObject } from '../survey/check.js';
import { examine, type FindingsByKey } from './examine.js';
import { PlannedCluster, type PreflightReader } from './planned-cluster.js';
import { predecessorsIn, staleSettingsWarnings } from './settings.js';

const MAX_UNCHECKED = 8;
const LEFT_OVER =
  'It is not in the manifest, but was added to the live object. --from=MANAGER removes what that manager added';

/** What can be foreseen of a plan. It knows of the cluster only what the reader answers. */
export async function preflight(
  plan: Plan,
  reader: PreflightReader,
  { options, masker }: { readonly options: Pick<PreviewOptions, 'preflight' | 'hintFlags'>; readonly masker: Masker },
): Promise<Pick<Plan, 'findings' | 'predecessors' | 'problems' | 'warnings'>> {
  const { preflight: mode = 'warn', hintFlags = [] } = options;
  const cluster = new PlannedCluster(plan, reader, masker);
  const looks = mode !== 'off';
  try {
    const [found, predecessors, stale] = await Promise.all([
      looks ? examine(cluster) : [],
      looks ? predecessorsIn(plan, cluster) : plan.predecessors,
      staleSettingsWarnings(cluster, hintFlags, looks),
    ]);
    const { unchecked } = cluster;
    const more = unchecked.length > MAX_UNCHECKED ? ` and ${unchecked.length - MAX_UNCHECKED} more` : '';
    const warnings = [
      ...stale,
      ...(unchecked.length > 0
        ? [`preflight left unchecked: ${unchecked.slice(0, MAX_UNCHECKED).join(', ')}${more}`]
        : []),
    ];
    const findings = forecastsFrom(found, plan);
    return { findings, predecessors, warnings, problems: mode === 'strict' ? problemsFrom(findings, plan) : [] };
  } catch (error) {
    // The server has yet to accept such an object, so it may have any shape. It is refused when its turn comes.
    const suspects = cluster.set.filter(({ unchecked, check }) => unchecked || check.refusal);
    if (!(error instanceof TypeError) || suspects.length === 0) throw error;
    const message = 'preflight could not examine the set, since one of its objects may be malformed';
    if (mode === 'strict' && plan.problems.length === 0)
      throw new InputError(
        `${message}, and --preflight=strict passes nothing unexamined. The server has not checked ${suspects
          .slice(0, MAX_UNCHECKED)
          .map(({ desired }) => labelOf(refOf(desired)))
          .join(', ')}. With --preflight=warn it names the fault when it gets there.`,
      );
    return { findings: plan.findings, predecessors: plan.predecessors, problems: [], warnings: [message] };
  }
}

/** Each is told once for its object, however many fields lead to it. */
function forecastsFrom(findings: FindingsByKey, { objects }: Plan): ReadonlyMap<string, readonly Forecast[]> {
  const forecasts = new Map<string, Forecast[]>();
  for (const [key, { reason, severity, message, container, advice: usual, at }] of findings) {
    const known = forecasts.get(key) ?? [];
    if (known.some((each) => each.reason === reason && each.message === message)) continue;
    const checked = objects.get(key) as CheckedObject;
    const source = placeOf(checked.manifest, at);
    const advice = isLeftOver(checked, at) ? LEFT_OVER : usual;
    forecasts.set(key, [
      ...known,
      {
        reason,
        severity,
        message,
        ...(container && { container }),
        ...(advice && { advice }),
        ...(source && { source }),
      },
    ]);
  }
  return forecasts;
}

/** Whether the field at fault is in the live object, and stays although the manifest lacks it. */
function isLeftOver({ desired, check }: CheckedObject, at: Path): boolean {
  const path = at.filter((step) => typeof step === 'string');
  const isChosenByHand =
    path.length === at.length && path.some((step) => step === 'nodeSelector' || step === 'affinity');
  return isChosenByHand && valueAt(check.live, ...path) !== undefined && valueAt(desired, ...path) === undefined;
}

function problemsFrom(forecasts: ReadonlyMap<string, readonly Forecast[]>, { objects }: Plan): readonly Problem[] {
  return [...forecasts].flatMap(([key, causes]) =>
    causes.map(({ reason, message, advice, source }) => ({
      ...refOf((objects.get(key) as CheckedObject).desired),
      reason,
      message: `${titleOf(reason)}: ${oneLine(message, 1200)}`,
      ...(advice && { advice }),
      ...(source && { source }),
    })),
  );
}
