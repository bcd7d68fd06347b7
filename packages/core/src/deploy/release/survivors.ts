import { type Json, valueAt } from '../../model/json.js';
import { type Pod, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, keyOf, refOf } from '../../model/object.js';
import { referencesOf } from '../../model/references.js';
import { parseSelector, selectorText } from '../../model/selector.js';
import type { Plan } from '../plan/plan.js';
import { changeOf } from '../survey/check-object.js';

/**
 * Foresees whether a pod will still be using an object once the rollout is over. In doubt it says no, so that the
 * preview shows the deletion. The pods are read again before that is made.
 */
export function survivalIn({ objects }: Plan, leaving: readonly KubeObject[]): (pod: Pod, uses: string) => boolean {
  const checked = [...objects.values()];
  const staying = checked.flatMap(({ check: { live, after } }) =>
    live && templateOf(live) ? { makes: makerTest(live), after } : [],
  );
  const going = leaving.filter(templateOf).map(makerTest);
  const changing = checked.flatMap(({ item, check }) => (changeOf(check, item) === 'unchanged' ? [] : item.desired));
  // An operator's pods cannot be traced from here.
  const operatorsAct = [...leaving, ...changing].some((object) => !isBuiltIn(object));
  return (pod, uses) => {
    if (going.some((makes) => makes(pod))) return false;
    const workload = staying.find(({ makes }) => makes(pod))?.after;
    if (!workload) return !(operatorsAct && pod.metadata.ownerReferences?.length);
    return referencesOf(workload).has(uses) || valueAt(workload, 'spec', 'updateStrategy', 'type') === 'OnDelete';
  };
}

function makerTest(workload: KubeObject): (pod: Pod) => boolean {
  const { kind, metadata } = workload;
  if (kind === 'Pod') return (pod) => keyOf(refOf(pod)) === keyOf(refOf(workload));
  const selector: Json | undefined = valueAt(workload, 'spec', 'selector');
  const ofTemplate = { matchLabels: templateOf(workload)?.metadata?.labels };
  const text = (isBuiltIn(workload) && selectorText(selector as object | undefined)) || selectorText(ofTemplate);
  const matches = parseSelector(text);
  return ({ metadata: pod }) =>
    pod.namespace === metadata.namespace && text !== '' && Boolean(pod.ownerReferences?.length) && matches(pod.labels);
}
