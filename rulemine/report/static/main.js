// A run may lack any of these sections.

for (const [selector, start] of [
  ["#rules", startRules],
  ["#new-facts:has(.items)", startNewFacts],
  ["#conflicts:has(.items)", startConflicts],
  [".diagram", startTables],
  ["#nearness", startNearness],
  ["#training", startTraining],
]) {
  if (find(selector)) start(find(selector));
}
startAddress();
