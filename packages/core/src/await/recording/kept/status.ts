import { isMap } from '../../../model/json.js';
import { type AllowedFields, type AllowList, KEEP, MESSAGE } from '../allow-list.js';

/** With any other reason, the message is what the container wrote as it ended. */
const ENDED_BY_RUNTIME = /^(StartError|ContainerCannotRun|ContainerStatusUnknown)$/;

const ENDING: AllowedFields = { 'reason startedAt finishedAt containerID': KEEP };
const ENDING_WITH_MESSAGE: AllowedFields = { ...ENDING, message: MESSAGE };

/** Kubernetes' own controllers write no free text but messages. */
export const BUILT_IN_STATUS: AllowList = (value) => (isMap(value) ? BUILT_IN_FIELDS : KEEP);

const BUILT_IN_FIELDS: AllowedFields = {
  message: MESSAGE,
  terminated: (ending) =>
    isMap(ending) && ENDED_BY_RUNTIME.test(String(ending.reason)) ? ENDING_WITH_MESSAGE : ENDING,
  '*': BUILT_IN_STATUS,
};

/** A time, a count, a ratio or a truth value. */
const MEASURE = /^(\d{4}-\d\d-\d\d[T ][\d:.]+[\w :+-]{0,10}|-?\d{1,7}(\/\d+)?|true|false)$/i;

/** A phase may be a word or a sentence. */
const WORD_OR_MESSAGE: AllowList = (value) =>
  isMap(value) ? CUSTOM_FIELDS : /^[\w./-]+$/.test(String(value)) ? KEEP : MESSAGE;
const PROSE: AllowList = (value) => (isMap(value) ? CUSTOM_FIELDS : MESSAGE);

/** An operator may copy its spec, or a credential, into its status. So only what the rules read is kept, at any depth. */
export const CUSTOM_FIELDS: AllowedFields = {
  '*phase *state *status *health *stage *result *progress robustness sync compliant': WORD_OR_MESSAGE,
  'type reason severity level code name namespace group kind sectionName controllerName syncedResourceVersion':
    WORD_OR_MESSAGE,
  '*message *msg *reason *error *errors problems documentationUrl': PROSE,
  cannotReconcile: MESSAGE,
  '*': (value) => (isMap(value) ? CUSTOM_FIELDS : MEASURE.test(String(value)) ? KEEP : undefined),
};

export const CUSTOM_STATUS: AllowList = WORD_OR_MESSAGE;
