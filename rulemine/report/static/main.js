// A run may lack any of these sections.

for (const [selector, start] of [
  ["#rules", startRules],
  ["#nearness", startNearness],
  ["#training", startTraining],
]) {
  if (find(selector)) start(find(selector));
}
