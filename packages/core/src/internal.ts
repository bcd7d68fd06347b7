// What the kubectl plugin shares with the library. Unlike the index, this may change in any release.
export { parseResources } from './await/selection.js';
export { builtinByName } from './cluster/builtin-resources.js';
export type { Observation, Playback } from './inspect/observation.js';
export { watchObjects } from './inspect/watch-objects.js';
export { formatDuration, parseDuration } from './model/duration.js';
export { errorReport } from './model/errors.js';
export { stringifyJson } from './model/json.js';
export { groupOf, keyOf, labelOf } from './model/object.js';
export { titleOf } from './model/reasons.js';
export { API_VERSION, STATES_BY_URGENCY } from './model/report.js';
export { parseSelector } from './model/selector.js';
export { closest } from './model/suggest.js';
export { count } from './model/text.js';
export { readRecording } from './recording/format.js';
export { replay } from './recording/replay.js';
