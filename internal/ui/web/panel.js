// The explanation beside the drawing.

/** A list in the panel ends here. The search finds the rest. */
const MOST_LISTED = 200;
/** A login changes dozens of places, which would push its conversation out of sight. */
const MOST_CHANGES = 4;

const UNEXPLAINED = "The paper's inference hashes all long-lived memory, so it cannot name the places that differ.";

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
const section = (title, ...content) => html("section", {}, html("h4", {}, title), ...content);

/** @type {(text: string) => HTMLElement} */
const remark = (text) => html("p", { class: "quiet" }, text);

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} show
 */
function listed(items, show) {
  const rest = items.length - MOST_LISTED;
  return html("div", { class: "list" }, ...items.slice(0, MOST_LISTED).map(show), rest > 0 && remark(`and ${grouped(rest)} more`));
}

/**
 * @param {Model} model
 * @param {Transition} t
 */
function transitionRow(model, t) {
  return html(
    "button",
    { class: `row ${t.seed ? "seed" : "found"}`, "data-transition": keyOf(t.from, t.to) },
    html("b", {}, `${t.from} → ${t.to}`),
    html("code", {}, model.message(t)),
  );
}

/**
 * @param {Model} model
 * @param {State} state
 */
function stateRow(model, state) {
  const last = model.conversation(state)?.messages[state.messages - 1];
  const way = `after ${count(state.messages, "message")}${last === undefined ? "" : ": " + model.machineSet.texts[last]}`;
  return html(
    "button",
    { class: `row ${state.seed ? "seed" : "found"}`, "data-state": state.id },
    html("b", {}, String(state.id)),
    html("code", { class: model.label(state.id) ? "whole" : "quiet" }, model.label(state.id) || way),
  );
}

/** @param {{place: Place, from?: string, to?: string}[]} rows */
function valueTable(rows) {
  const row = (/** @type {typeof rows[0]} */ { place, from, to }) =>
    html(
      "div",
      { class: "value" },
      html("code", { class: "name" }, place.name),
      html("code", { class: "change" }, from !== undefined && html("span", { class: "quiet" }, `${from} → `), html("b", {}, to)),
      html("small", { class: "quiet" }, place.where, place.witness && "; follows from the others"),
    );
  return html("div", { class: "values" }, ...rows.map(row));
}

/** @type {(rows: Parameters<typeof valueTable>[0], title: string) => Child} */
const foldedTable = (rows, title) => rows.length > 0 && html("details", {}, html("summary", { class: "quiet" }, title), valueTable(rows));

/**
 * @param {Model} model
 * @param {string[]} before
 * @param {string[]} after
 */
function changeTable(model, before, after) {
  if (!model.machineSet.learned) return remark(UNEXPLAINED);
  if (before.length === 0 || after.length === 0) return remark("The values are not known.");
  const changes = model.differences(before, after);
  if (changes.length === 0) return remark("No learned place differs.");
  const rest = changes.splice(changes.length > MOST_CHANGES + 1 ? MOST_CHANGES : changes.length);
  return html("div", { class: "changes" }, valueTable(changes), foldedTable(rest, count(rest.length, "more place")));
}

/**
 * @param {Model} model
 * @param {Example} example
 * @param {string} title
 */
function exampleSection(model, example, title) {
  const conversation = model.conversation(example);
  if (!conversation) return example.messages > 0 && section(title, remark("It is left out, to bound the page's size."));
  const source = conversation.seed ? `the seed ${conversation.seed}` : `input ${conversation.entry} of the corpus`;
  return section(title, transcript(conversation, example.messages, model.machineSet.texts, model), remark(`${count(example.messages, "message")} of ${source}`));
}

/** @type {(seed: boolean) => HTMLElement} */
const originTag = (seed) => html("span", { class: `tag ${seed ? "seed" : "found"}` }, seed ? "from the seeds" : "found by fuzzing");

/** @type {(model: Model, choice: Choice, title: string, tag?: HTMLElement) => HTMLElement} */
const heading = (model, choice, title, tag) =>
  html("div", { class: "heading" }, html("h3", {}, title, tag && " ", tag), permalink({ ...choice, epsilon: model.epsilon }, title));

/**
 * @param {Model} model
 * @param {State} state
 * @param {number} [other]
 */
function compareMenu(model, state, other) {
  const options = model.machine.states
    .filter(({ id }) => id !== state.id)
    .map(({ id }) => html("option", { value: id, selected: id === other }, shorten(`${id} ${model.label(id)}`, 44)));
  return html("label", { class: "compare quiet" }, "Compare with", html("select", { id: "compare" }, html("option", { value: "" }, "none"), ...options));
}

/**
 * @param {Model} model
 * @param {State} state
 * @returns {Child[]}
 */
function statePanel(model, state) {
  const { id, effort } = state;
  const [initial, first] = [model.values(START), model.values(id)];
  const merged = [...(model.merged.get(id) ?? [])].map(([i, values]) => ({ place: model.machineSet.places[i], to: [...values].join(" or ") }));
  const unchanged = first.flatMap((to, i) => (to === initial[i] ? [{ place: model.machineSet.places[i], to }] : []));
  /** @type {(title: string, transitions: Transition[]) => Child} */
  const neighbours = (title, transitions) => transitions.length > 0 && section(title, listed(transitions, (t) => transitionRow(model, t)));
  return [
    heading(model, { state: id }, `State ${id}`, originTag(state.seed)),
    html("p", { class: "meaning" }, model.label(id)),
    compareMenu(model, state),
    merged.length > 0 && section("Merged in this state", valueTable(merged), remark("Its label and the values below are only those with which it was first seen.")),
    id === START
      ? section("Before the first message", unchanged.length > 0 ? valueTable(unchanged) : remark("Every execution begins here."))
      : section(
          "Changed since the start",
          changeTable(model, initial, first),
          foldedTable(unchanged, `${count(unchanged.length, "place")} unchanged`),
        ),
    exampleSection(model, state, "Shortest conversation in the corpus"),
    neighbours("Transitions out", model.machine.transitions.filter((t) => t.from === id)),
    neighbours("Transitions in", model.machine.transitions.filter((t) => t.to === id && t.from !== id)),
    effort && section("Effort", remark(`${count(effort.fuzzs, "execution")} passed through it. It was the target of ${count(effort.selected, "job")}, which found ${count(effort.paths, "input")}.`)),
  ];
}

/**
 * @param {Model} model
 * @param {State} state
 * @param {State} other
 * @returns {Child[]}
 */
function comparisonPanel(model, state, other) {
  return [
    heading(model, { state: state.id, other: other.id }, `States ${state.id} and ${other.id}`),
    html("p", { class: "ends" }, stateChip(model, state.id), " and ", stateChip(model, other.id)),
    compareMenu(model, state, other.id),
    section("What differs, where each was first seen", changeTable(model, model.values(state.id), model.values(other.id))),
    ...[state, other].map((each) => exampleSection(model, each, `Shortest conversation to ${each.id}`)),
  ];
}

/**
 * @param {Model} model
 * @param {Transition} t
 * @returns {Child[]}
 */
function transitionPanel(model, t) {
  const [before, after] = [model.valuesAfter(t, t.messages - 1), model.valuesAfter(t)];
  // What tells two states apart need not be what this message changed, since a state stands for all values within ε.
  const changes =
    before.length > 0 && after.length > 0
      ? section("What it changes in the conversation below", changeTable(model, before, after))
      : t.from === t.to
        ? remark("The server stays in its state.")
        : section(
            "What differs between its states",
            model.machineSet.learned && remark("What this message itself changed is not known. These are the values where each state was first seen."),
            changeTable(model, model.values(t.from), model.values(t.to)),
          );
  return [
    heading(model, { transition: keyOf(t.from, t.to) }, `Transition ${t.from} → ${t.to}`, originTag(t.seed)),
    html("p", { class: "meaning" }, model.message(t)),
    html("p", { class: "ends" }, stateChip(model, t.from), " → ", stateChip(model, t.to)),
    changes,
    exampleSection(model, t, "Conversation"),
  ];
}

/**
 * @param {Model} model
 * @param {ReturnType<Model["search"]>} found
 * @returns {Child[]}
 */
function searchPanel(model, { states, transitions }) {
  return [
    html("h3", {}, "Search"),
    states.length + transitions.length === 0 && remark("No state or message matches."),
    states.length > 0 && section(count(states.length, "state"), listed(states, (state) => stateRow(model, state))),
    transitions.length > 0 && section(count(transitions.length, "transition"), listed(transitions, (t) => transitionRow(model, t))),
  ];
}

/**
 * @param {Model} model
 * @returns {Child[]}
 */
function overviewPanel(model) {
  const { places, placesLeftOut, ignored } = model.machineSet;
  const { states } = model.machine;
  return [
    html("h3", {}, "Overview"),
    remark("Click a state or a transition to see what it means, and a conversation that gets there. Shift-click a second state to compare the two. The arrow keys move from state to state."),
    places.length > 0 &&
      html(
        "details",
        {},
        html("summary", {}, `State is held in ${count(places.length + placesLeftOut, "place")}`),
        valueTable(places.map((place) => ({ place }))),
        placesLeftOut > 0 && remark(`and ${grouped(placesLeftOut)} more`),
      ),
    ignored.length > 0 &&
      html(
        "details",
        {},
        html("summary", {}, `Ignored as noise: ${count(sum(ignored.map((each) => each.places)), "place")}`),
        ...ignored.map((each) => remark(`${each.reason}: ${grouped(each.places)}`)),
      ),
    states.length > 1 && section("States", listed(states, (state) => stateRow(model, state))),
  ];
}

/**
 * @param {Model} model
 * @param {Choice} choice
 */
function choicePanel(model, choice) {
  const [chosen, other] = [model.chosen(choice), model.states.get(choice.other ?? -1)];
  if (!chosen) return overviewPanel(model);
  if (!("id" in chosen)) return transitionPanel(model, chosen);
  return other ? comparisonPanel(model, chosen, other) : statePanel(model, chosen);
}
