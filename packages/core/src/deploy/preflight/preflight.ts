import { placeOf } from '../../manifest/locate.js';
import type { Masker } from '../../mask/masker.js';
import { InputError } from '../../model/errors.js';
import { sameJson, valueAt } from '../../model/json.js';
import { templateOf } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { keyOf, keyOfObject, labelOf, refOf } from '../../model/object.js';
import type { ManifestPath } from '../../model/preflight-finding.js';
import { titleOf } from '../../model/reasons.js';
import type { PreflightCause, Problem } from '../../model/report.js';
import { listText, oneLine } from '../../model/text.js';
import { isWaived, waiverFlag } from '../../model/waivers.js';
import type { PreviewOptions } from '../options.js';
import type { Plan } from '../plan/plan.js';
import type { CheckedObject } from '../survey/check.js';
import { cachedValueFindings, lostKeyFindings, predecessorsIn, staleConfigWarnings } from './config-changes.js';
import { routesAtRisk } from './cut-off-routes.js';
import { servicesAtRisk, stillCutOff } from './cut-off-services.js';
import { examineSet } from './examine.js';
import { type ObjectFinding, PlannedCluster, type PreflightReader } from './planned-cluster.js';

type Options = Pick<PreviewOptions, 'preflight' | 'waive' | 'hintFlags'>;

const MAX_UNCHECKED = 8;
const LEFT_OVER =
  'It is not in the manifest, but was added to the live object. --from=MANAGER removes what that manager added';

/** Predicts the faults and the harm that a plan would cause. It reaches the cluster only through `reader`. */
export async function runPreflight(
  plan: Plan,
  reader: PreflightReader,
  { options, masker }: { readonly options: Options; readonly masker: Masker },
): Promise<Pick<Plan, 'findings' | 'predecessors' | 'liveTraffic' | 'problems' | 'warnings'>> {
  const { preflight: mode = 'safe', hintFlags = [] } = options;
  const cluster = new PlannedCluster(plan, reader, masker);
  const isOn = mode !== 'off';
  try {
    const [examined, lostKeys, predecessors, stale] = await Promise.all([
      isOn ? examineSet(cluster) : [],
      isOn ? lostKeyFindings(cluster) : [],
      isOn ? predecessorsIn(plan, cluster) : plan.predecessors,
      staleConfigWarnings(cluster, hintFlags, isOn),
    ]);
    for (const { key, object, finding } of examined)
      if (
        templateOf(object) &&
        !finding.sparesReplacements &&
        !finding.mayBeIntended &&
        !isWaived(finding.reason, object, options.waive)
      )
        cluster.notStarting.add(key);
    // The wait must know which traffic works now, even if preflight is off.
    const needsTraffic = isOn || plan.desired.waitsForAll;
    const risks = needsTraffic ? (await Promise.all([servicesAtRisk(cluster), routesAtRisk(cluster)])).flat() : [];
    const found = distinct([
      ...(isOn ? risks.flatMap(({ findings }) => findings) : []),
      ...lostKeys,
      ...(isOn ? cachedValueFindings(cluster) : []),
      ...examined,
    ]);
    const refused = found.filter((each) => isRefused(each, options));
    const isListed = ({ key, finding }: ObjectFinding): boolean =>
      plan.objects.has(key) && (!finding.mayBeIntended || finding.isSuspect === true);
    const unlisted = found.filter((each) => !isListed(each) && !refused.includes(each));
    return {
      findings: new Map(
        Array.from(
          groupBy(found.filter(isListed), ({ key }) => key),
          ([key, own]) => [key, own.map((each) => reportedFindingOf(each, plan))],
        ),
      ),
      predecessors,
      liveTraffic: new Map(
        [...stillCutOff(plan), ...risks.map(({ liveTraffic }) => liveTraffic)].map((each) => [keyOf(each.ref), each]),
      ),
      problems: refused.map((each) => problemOf(each, plan)),
      warnings: [...unlisted.map(warningOf), ...stale, ...(isOn ? uncheckedWarning(cluster.unchecked) : [])],
    };
  } catch (error) {
    // An object that the server has not accepted may have any shape, and so cause a TypeError. Its write is refused
    // later.
    const suspects = cluster.set.filter(({ unchecked, check }) => unchecked || check.refusal);
    if (!(error instanceof TypeError) || suspects.length === 0) throw error;
    const message = 'preflight could not examine the set, since one of its objects may be malformed';
    const names = listText(
      suspects.map(({ desired }) => labelOf(refOf(desired))),
      MAX_UNCHECKED,
    );
    if (mode === 'strict' && plan.problems.length === 0)
      throw new InputError(
        `${message}, and --preflight=strict passes nothing unexamined. The server has not checked ${names}. With --preflight=warn, the server names the fault when that object is written.`,
      );
    const { findings, predecessors, liveTraffic } = plan;
    return { findings, predecessors, liveTraffic, problems: [], warnings: [message] };
  }
}

/** Keeps only the first finding of each fault of an object, however many fields lead to it. */
function distinct(all: readonly ObjectFinding[]): readonly ObjectFinding[] {
  return [...groupBy(all, ({ key, finding }) => `${key} ${finding.reason}`).values()].flatMap((same) =>
    same.filter(
      ({ finding: { message, at, harm } }, index) =>
        !same
          .slice(0, index)
          .some(({ finding }) => finding.message === message || (finding.harm && !harm && sameJson(finding.at, at))),
    ),
  );
}

function isRefused(
  { object, causedBy, finding }: ObjectFinding,
  { preflight: mode = 'safe', waive }: Options,
): boolean {
  const counts = mode === 'strict' ? !finding.mayBeIntended : mode === 'safe' && finding.harm !== undefined;
  return counts && ![object, causedBy].some((each) => each && isWaived(finding.reason, each, waive));
}

function reportedFindingOf({ key, causedBy, finding }: ObjectFinding, { objects }: Plan): PreflightCause {
  const { reason, severity, container, path, harm, at } = finding;
  const checked = objects.get(key);
  const source = checked
    ? placeOf(checked.manifest, at)
    : causedBy && objects.get(keyOfObject(causedBy))?.manifest.place;
  const advice = checked && isLeftOver(checked, at) ? LEFT_OVER : finding.advice;
  const message = harm ? `${finding.message.replace(/(?<!\.)$/, '.')}\n${harm}.` : finding.message;
  return {
    reason,
    severity,
    message,
    ...(container && { container }),
    ...(path && { path }),
    ...(finding.mayBeIntended && { note: true }),
    ...(advice && { advice }),
    ...(source && { source }),
  };
}

/** Whether the field at fault is in the live object, and stays although the manifest lacks it. */
function isLeftOver({ desired, check }: CheckedObject, at: ManifestPath): boolean {
  const path = at.filter((step) => typeof step === 'string');
  const isChosenByHand =
    path.length === at.length && path.some((step) => step === 'nodeSelector' || step === 'affinity');
  return isChosenByHand && valueAt(check.live, ...path) !== undefined && valueAt(desired, ...path) === undefined;
}

function problemOf(found: ObjectFinding, plan: Plan): Problem {
  const { reason, message, advice, source } = reportedFindingOf(found, plan);
  const ref = refOf(found.object);
  return {
    ...ref,
    reason,
    message: `${titleOf(reason)}: ${oneLine(message, 1200)}`,
    advice: `${advice ? `${advice.replace(/(?<![.?])$/, '.')} ` : ''}To go ahead anyway, pass ${waiverFlag(reason, ref)}`,
    ...(source && { source }),
  };
}

/** The warning for a finding that no object's report lists, such as one about an object outside the set. */
function warningOf({ object, finding: { message, harm } }: ObjectFinding): string {
  return `${labelOf(refOf(object))}: ${oneLine(message)}${harm ? `. ${harm}` : ''}`;
}

function uncheckedWarning(unchecked: readonly string[]): readonly string[] {
  return unchecked.length > 0 ? [`preflight left unchecked: ${listText(unchecked, MAX_UNCHECKED)}`] : [];
}
