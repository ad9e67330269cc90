import { secondsText } from '../../account/text.js';
import { amount, nameList, percent } from '../../base/format.js';
import { SUGGESTION_HEADROOM } from '../../lib/diagnosis/suggestion.js';
import type { RequestSuggestion } from '../../status/suggestions.js';
import { section, type Fact } from '../text.js';

function basisFacts({ history, disk, includes, lowerBound, isCutToFit }: RequestSuggestion): Fact[] {
  const notes = [
    `${history ? `the 95th percentile of its busy hours on ${disk}` : 'the IO above'}, plus ${percent(SUGGESTION_HEADROOM - 1)}`,
    ...(includes.length > 0 ? [`it includes ${nameList(includes)}, on the same device`] : []),
    ...(lowerBound ? ['the pod is kept waiting for IO, so this is the least that it needs'] : []),
    ...(isCutToFit
      ? [`it is cut to what ${disk} has left to reserve, so a faster disk would serve the pod better`]
      : []),
  ];
  const text = history
    ? `${secondsText(history.historySeconds)} on this node, with IO in ${secondsText(history.busySeconds)}: ${amount(history.median)} IOPS of 16 KiB at the median, ${amount(history.p95)} at the 95th percentile and ${amount(history.peak)} at the peak`
    : 'none is behind it; ask again after a typical day';
  return [
    { label: 'basis', text: notes.join('; ') },
    { label: 'history', text },
  ];
}

export function suggestionSection(suggestion: RequestSuggestion): string {
  const { claim, workload, annotations, className, command } = suggestion;
  const heading = `Suggested for ${claim === undefined ? workload : `claim ${claim}`}`;
  if (command === undefined) {
    const text =
      'its request: the pod is waiting for IO and gets less than it asks for, so its use says nothing of its need';
    return section(heading, [{ label: 'keep', text }]);
  }
  const replacesPods = claim === undefined && /^(deployment|statefulset|daemonset)\//.test(workload);
  return section(heading, [
    ...basisFacts(suggestion),
    ...Object.entries(annotations).map(([key, value]) => ({
      label: 'annotation',
      text: `${key}: "${value}"`,
      verbatim: true,
    })),
    ...(className === undefined ? [] : [{ label: 'or class', text: `${className}, the smallest that covers it` }]),
    { label: 'apply', text: command, verbatim: true, style: 'cyan' },
    ...(replacesPods ? [{ label: 'note', text: "a change of the template replaces the workload's pods" }] : []),
  ]);
}
