// Crashes and hangs.

/** @param {Frame[]} stack */
function stackList(stack) {
  if (stack.length === 0) return remark("None was recorded.");
  const frames = stack.map((frame) => html("li", { class: frame.blamed && "blamed" }, html("b", {}, frame.function), " ", html("span", { class: "quiet" }, frame.place)));
  return html("ol", { class: "stack", start: 0 }, ...frames);
}

/**
 * @param {Findings} findings
 * @param {Model} model the campaign's own
 * @returns {Child[]}
 */
function findingList({ list, leftOut, texts }, model) {
  if (list.length + leftOut === 0) return [remark("No crash and no hang.")];
  const show = (/** @type {Finding} */ finding, /** @type {number} */ i) => {
    const facts = [count(finding.count, "input"), `reproduced ${finding.reproduced} of ${count(finding.reruns, "time")}`];
    if (finding.seconds !== undefined) facts.push(`found at ${duration(finding.seconds)}`);
    return html(
      "details",
      { class: "finding", open: i === 0 },
      html("summary", {}, html("span", { class: "tag bad" }, finding.kind), " ", html("code", {}, finding.title), " ", html("span", { class: "quiet" }, facts.join(" · "))),
      html(
        "div",
        { class: "halves" },
        section("Stack", stackList(finding.stack), remark(`ID ${finding.id}`)),
        section("Smallest conversation", transcript(finding.conversation, finding.conversation.messages.length, texts, model)),
      ),
      finding.output !== "" && section("The end of the server's output", html("pre", {}, finding.output)),
    );
  };
  return [...list.map(show), leftOut > 0 && remark(`Left out to bound the page's size: ${count(leftOut, "more finding")}, which statewalk findings lists.`)];
}
