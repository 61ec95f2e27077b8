// The documents that the page shows. document.go defines them, and says what their fields mean.

/**
 * @typedef {number} TextID
 * @typedef {{name: string, where: string, witness?: boolean}} Place
 * @typedef {{conversation: number, messages: number}} Example
 * @typedef {{fuzzs: number, selected: number, paths: number}} Effort
 * @typedef {Example & {id: number, label: string, seed: boolean, values?: TextID[], effort?: Effort}} State
 * @typedef {Example & {from: number, to: number, seed: boolean, message: TextID}} Transition
 * @typedef {{states: State[], transitions: Transition[], statesLeftOut: number, transitionsLeftOut: number}} Machine
 * @typedef {{entry: number, seed?: string, messages: TextID[], replies?: TextID[], states?: number[], missing?: TextID}} Conversation
 * @typedef {{learned: boolean, places: Place[], placesLeftOut: number, ignored: {reason: string, places: number}[], machines: Machine[],
 *   conversations: (Conversation | null)[], texts: string[]}} Atlas
 * @typedef {{key: string, text: string, description: string}} Figure
 * @typedef {{seconds: number, edges: number, states: number, executions: number}} Sample
 * @typedef {{function: string, place: string, blamed?: boolean}} Frame
 * @typedef {{id: string, kind: string, title: string, count: number, reruns: number, reproduced: number, seconds?: number,
 *   stack: Frame[], output: string, conversation: Conversation}} Finding
 * @typedef {{list: Finding[], leftOut: number, texts: string[]}} Findings
 * @typedef {{name: string, server: string, method: string, inference: number, epsilon: number, running: boolean, served: boolean,
 *   latest: string, trouble: string, figures: Figure[], timeline: Sample[], reading: boolean, findings: Findings, atlas: Atlas,
 *   sweepVersion: string, sweepNote: string}} Campaign
 * @typedef {{epsilon: number, states: number, transitions: number, agreement: number, machine: number}} Radius
 * @typedef {{executions: number, recommended: number, reason: string, radii: Radius[], atlas: Atlas}} Sweep
 */

/**
 * What the user has chosen: a state, two to compare, or a transition by its key.
 * @typedef {{state?: number, other?: number, transition?: string}} Choice
 */

const START = 0;

/** @type {(from: number, to: number) => string} */
const keyOf = (from, to) => `${from}-${to}`;

/** A machine with its indexes. */
class Model {
  /**
   * @param {Atlas} atlas
   * @param {Machine} machine
   * @param {string} numbering is equal for models whose state IDs mean the same
   */
  constructor(atlas, machine, numbering) {
    this.atlas = atlas;
    this.machine = machine;
    this.numbering = numbering;
    this.states = new Map(machine.states.map((state) => [state.id, state]));
    this.transitions = new Map(machine.transitions.map((t) => [keyOf(t.from, t.to), t]));
  }

  /** @param {number} id */
  label(id) {
    return id === START ? "start" : (this.states.get(id)?.label ?? "");
  }

  /** @param {number} id */
  values(id) {
    return (this.states.get(id)?.values ?? []).map((value) => this.atlas.texts[value]);
  }

  /** @param {Transition} transition */
  message(transition) {
    return this.atlas.texts[transition.message];
  }

  /**
   * @param {Example} example
   * @returns {Conversation | null | undefined}
   */
  conversation(example) {
    return this.atlas.conversations[example.conversation];
  }

  /**
   * @param {Choice} choice
   * @returns {State | Transition | undefined}
   */
  chosen(choice) {
    return choice.state === undefined ? this.transitions.get(choice.transition ?? "") : this.states.get(choice.state);
  }

  /**
   * Returns the places whose values differ between two states, with those that only follow from others last.
   * @param {number} from
   * @param {number} to
   */
  differences(from, to) {
    const before = this.values(from);
    return this.values(to)
      .map((value, i) => ({ place: this.atlas.places[i], from: before[i], to: value }))
      .filter((change) => change.from !== undefined && change.from !== change.to)
      .sort((a, b) => Number(a.place.witness ?? false) - Number(b.place.witness ?? false));
  }

  /**
   * Returns the choice that stands here for one in another model, or the empty one.
   * @param {Choice} choice
   * @param {Model} before
   * @returns {Choice}
   */
  adopt(choice, before) {
    /** @type {(id: number | undefined) => number | undefined} */
    const find = (id) => {
      const old = before.states.get(id ?? -1);
      if (!old || old.id === START || before.numbering === this.numbering) return this.states.get(id ?? -1)?.id;
      const entry = before.conversation(old)?.entry ?? NaN;
      const same = [...this.machine.states, ...this.machine.transitions].find((e) => e.messages >= old.messages && this.conversation(e)?.entry === entry);
      const through = same && this.conversation(same)?.states?.[old.messages];
      return (this.states.get(through ?? -1) ?? this.machine.states.find((s) => s.label !== "" && s.label === old.label))?.id;
    };
    const transition = before.transitions.get(choice.transition ?? "");
    if (transition) {
      const key = keyOf(find(transition.from) ?? -1, find(transition.to) ?? -1);
      return this.transitions.has(key) ? { transition: key } : {};
    }
    const state = find(choice.state);
    return state === undefined ? {} : { state, other: find(choice.other) };
  }

  /**
   * Finds states by number, label or `place=value`, and transitions by their message.
   * @param {string} query
   */
  search(query) {
    const wanted = query.toLowerCase();
    /** @type {(text: string) => boolean} */
    const has = (text) => text.toLowerCase().includes(wanted);
    const initial = this.values(START);
    /** @type {(value: string, i: number) => boolean} */
    const holds = (value, i) => (value !== initial[i] || wanted.includes("=")) && has(`${this.atlas.places[i].name}=${value}`);
    const numbered = this.machine.states.filter((s) => String(s.id) === query);
    const described = this.machine.states.filter((s) => String(s.id) !== query && (has(this.label(s.id)) || this.values(s.id).some(holds)));
    return { states: [...numbered, ...described], transitions: this.machine.transitions.filter((t) => has(this.message(t))) };
  }
}
