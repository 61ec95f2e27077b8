// Which parts of a machine stand out.

/**
 * @param {Transition[]} transitions
 * @param {number[]} states besides those at their ends
 * @returns {Highlighted}
 */
function highlightOn(transitions, states) {
  return {
    states: new Set([...states, ...transitions.flatMap((t) => [t.from, t.to])]),
    transitions: new Set(transitions.map(keyOf)),
    way: new Set(),
  };
}

/**
 * Highlights a choice, a state's neighbours, and the way that its conversation takes.
 * @param {Model} model
 * @param {Choice} choice
 * @returns {Highlighted | undefined}
 */
function highlightOf(model, choice) {
  const chosen = model.chosen(choice);
  if (!chosen) return undefined;
  const { transitions } = model.machine;
  if ("id" in chosen && choice.other !== undefined) {
    const pair = [chosen.id, choice.other];
    return highlightOn(transitions.filter((t) => t.from !== t.to && pair.includes(t.from) && pair.includes(t.to)), pair);
  }
  const highlight = "id" in chosen ? highlightOn(transitions.filter((t) => t.from === chosen.id || t.to === chosen.id), [chosen.id]) : highlightOn([chosen], []);
  const path = model.conversation(chosen)?.states?.slice(0, chosen.messages + 1) ?? [];
  path.forEach((id, i) => {
    highlight.states.add(id);
    if (i > 0) highlight.way.add(keyOf({ from: path[i - 1], to: id }));
  });
  return highlight;
}
