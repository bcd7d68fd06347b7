import { scopeOf } from '../../cluster/abort.js';
import { placeOf } from '../../manifest/locate.js';
import { ConnectionError, InputError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { refOf } from '../../model/object.js';
import type { Path } from '../../model/omen.js';
import { titleOf } from '../../model/reasons.js';
import type { Forecast, Problem } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import type { Plan } from '../plan/plan.js';
import type { Run } from '../survey/access.js';
import type { Checked } from '../survey/check-set.js';
import { examine, type Omens } from './examine.js';
import { Foresight } from './foresight.js';
import { forerunnersIn, staleSettingsWarnings } from './settings.js';

/** A slow webhook or registry must not hold a deploy up for longer. What is left by then is unchecked. */
const PATIENCE_MS = 30_000;
const MAX_UNCHECKED = 8;
const LEFT_OVER =
  'It is not in the manifest, but was added to the live object. --from=MANAGER removes what that manager added';

/** Adds to a plan what can be foreseen of it. It only reads and dry-runs. */
export async function withPreflight(plan: Plan, run: Run): Promise<Plan> {
  const { preflight = 'warn', checkImages, hintFlags = [] } = run.options;
  if (checkImages && preflight === 'off')
    throw new InputError('--check-images is part of preflight, so it cannot go with --preflight=off');
  const scope = scopeOf(run.options.signal);
  const timer = setTimeout(() => scope.abort(new ConnectionError('no answer in time')), PATIENCE_MS);
  try {
    const foresight = new Foresight(plan, run, scope.signal);
    const registries = checkImages
      ? new (await import('../survey/registry/registries.js')).Registries(scope.signal)
      : undefined;
    const looks = preflight !== 'off';
    const [omens, forerunners, warnings] = await Promise.all([
      looks ? examine(foresight, registries) : [],
      looks ? forerunnersIn(plan, foresight) : plan.forerunners,
      staleSettingsWarnings(foresight, hintFlags, looks),
    ]);
    for (const warning of warnings) run.warn(warning);
    const { unchecked } = foresight;
    const more = unchecked.length > MAX_UNCHECKED ? ` and ${unchecked.length - MAX_UNCHECKED} more` : '';
    if (unchecked.length > 0)
      run.warn(`preflight left unchecked: ${unchecked.slice(0, MAX_UNCHECKED).join(', ')}${more}`);
    const forecasts = forecastsFrom(omens, plan);
    return {
      ...plan,
      forecasts,
      forerunners,
      problems: [...plan.problems, ...(preflight === 'strict' ? problemsFrom(forecasts, plan) : [])],
    };
  } catch (error) {
    // The server has yet to see an unchecked object, so it may have any shape. It is refused when its turn comes.
    if (
      !(error instanceof TypeError) ||
      ![...plan.objects.values()].some(({ unchecked, check }) => unchecked || check.refusal)
    )
      throw error;
    run.warn('preflight left the set unchecked, since one of its objects is malformed');
    return plan;
  } finally {
    clearTimeout(timer);
    scope.abort(new ConnectionError('preflight is over'));
    scope.release();
  }
}

/** Each is told once for its object, however many fields lead to it. */
function forecastsFrom(omens: Omens, { objects }: Plan): ReadonlyMap<string, readonly Forecast[]> {
  const forecasts = new Map<string, Forecast[]>();
  for (const [key, { reason, severity, message, container, advice: usual, at }] of omens) {
    const known = forecasts.get(key) ?? [];
    if (known.some((each) => each.reason === reason && each.message === message)) continue;
    const checked = objects.get(key) as Checked;
    const [source, advice] = [placeOf(checked.item.manifest, at), isLeftOver(checked, at) ? LEFT_OVER : usual];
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
function isLeftOver({ item, check }: Checked, at: Path): boolean {
  const path = at.filter((step) => typeof step === 'string');
  const isChosenByHand =
    path.length === at.length && path.some((step) => step === 'nodeSelector' || step === 'affinity');
  return isChosenByHand && valueAt(check.live, ...path) !== undefined && valueAt(item.desired, ...path) === undefined;
}

function problemsFrom(forecasts: ReadonlyMap<string, readonly Forecast[]>, { objects }: Plan): readonly Problem[] {
  return [...forecasts].flatMap(([key, causes]) =>
    causes.map(({ reason, message, advice, source }) => ({
      ...refOf((objects.get(key) as Checked).item.desired),
      reason,
      message: `${titleOf(reason)}: ${oneLine(message, 1200)}`,
      ...(advice && { advice }),
      ...(source && { source }),
    })),
  );
}
