// Messages, replies and the states between them.

/**
 * @param {Model} model
 * @param {number} id
 */
function stateChip(model, id) {
  const state = model.states.get(id);
  const content = [html("b", {}, String(id)), model.label(id) && " " + model.label(id)];
  if (!state) return html("span", { class: "chip" }, ...content);
  return html("button", { class: `chip ${originOf(state)}`, "data-state": id, title: model.label(id) || undefined }, ...content);
}

/**
 * @param {Conversation} conversation
 * @param {number} messages how many to show
 * @param {string[]} texts
 * @param {Model} model has the conversation's states
 */
function transcript(conversation, messages, texts, model) {
  const { replies, states, missing } = conversation;
  /** @type {(i: number) => Child} */
  const reply = (i) => {
    const text = replies && i < replies.length ? texts[replies[i]] : undefined;
    if (text === "") return i > 0 && html("div", { class: "reply none" }, "no reply");
    return text !== undefined && html("div", { class: "reply" }, text);
  };
  /** @type {(i: number) => Child} */
  const reached = (i) => states !== undefined && i < states.length && states[i] !== states[i - 1] && html("div", { class: "reached" }, stateChip(model, states[i]));
  const steps = conversation.messages.slice(0, messages).map((message, i) =>
    html("li", { class: i === messages - 1 && "last" }, html("div", { class: texts[message] ? "message" : "message none" }, texts[message] || "empty"), reply(i + 1), reached(i + 1)),
  );
  const greeting = reply(0);
  return html(
    "div",
    {},
    html("ol", { class: "conversation" }, greeting && html("li", {}, greeting), ...steps),
    missing !== undefined && html("p", { class: "quiet missing" }, texts[missing]),
  );
}
