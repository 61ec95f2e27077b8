// The findings, and how to reproduce them.

/** @param {Frame[]} stack */
function stackList(stack) {
  if (stack.length === 0) return remark("None was recorded.");
  const frames = stack.map((frame) => html("li", { class: frame.blamed && "blamed" }, html("b", {}, frame.function), " ", quiet(frame.place)));
  return html("ol", { class: "stack", start: 0 }, ...frames);
}

/** @param {Finding} finding */
function reproduction({ file, input, command, unzeroed }) {
  const source =
    input === null
      ? [`Its input is left out, to bound the page's size. Copy the file input from its folder, which statewalk findings lists, to ${file}.`]
      : ["Save ", html("a", { class: "download", href: `data:application/octet-stream;base64,${input}`, download: file }, file), "."];
  const garbage = "it shows only if new memory holds garbage, so the server reads memory that it has not initialised.";
  return section(
    "To reproduce it",
    html("p", {}, ...source, " In that file's folder, on a machine that has the server, run this. It exits with 3 if the finding shows."),
    html("pre", { class: "command" }, command),
    unzeroed && html("p", { class: "unzeroed" }, "It needs ", html("code", {}, "--unzeroed"), `, which the command has: ${garbage}`),
  );
}

/** @param {Findings} findings */
const findingCounts = ({ open, fixed }) => open + fixed > 0 && `${grouped(open)} open${fixed > 0 ? `, ${grouped(fixed)} fixed` : ""}`;

/** @param {Finding} finding */
function findingSummary(finding) {
  const facts = [count(finding.count, "input"), `reproduced ${finding.reproduced} of ${count(finding.reruns, "time")}`];
  if (finding.seconds !== undefined) facts.push(`found at ${duration(finding.seconds)}`);
  if (finding.verdict && !finding.fixed) facts.push(`on a newer build: ${finding.verdict}`);
  if (finding.unzeroed) facts.push("needs --unzeroed");
  if (finding.schedule) facts.push(`needs --schedule ${finding.schedule}`);
  const verdict = finding.fixed && html("span", { class: "tag good" }, finding.verdict);
  const kind = html("span", { class: finding.fixed ? "tag" : "tag bad" }, finding.kind);
  const link = permalink({ finding: finding.id }, finding.title);
  return html("summary", {}, verdict, " ", kind, " ", html("code", {}, finding.title), " ", quiet(facts.join(" · ")), " ", link);
}

/**
 * @param {Findings} findings
 * @param {Model} model the campaign's own
 * @returns {Child[]}
 */
function findingList({ list, leftOut, texts }, model) {
  if (list.length + leftOut === 0) return [remark("None.")];
  const first = list.find((finding) => !finding.fixed);
  const show = (/** @type {Finding} */ finding) => {
    const conversation = section(
      finding.minimal ? "Smallest conversation" : "Conversation",
      transcript(finding.conversation, finding.conversation.messages.length, texts, model),
      !finding.minimal && remark("It has not been minimised to the end, so a smaller one may do."),
    );
    return html(
      "details",
      { class: "finding", "data-finding": finding.id, open: finding === first },
      findingSummary(finding),
      finding.fixed && remark("A newer build of the server does not have it. What follows is from an earlier one."),
      reproduction(finding),
      html("div", { class: "halves" }, section("Stack", stackList(finding.stack), remark(`ID ${finding.id}`)), conversation),
      finding.threads.length > 0 && section("The other threads", ...finding.threads.map(stackList)),
      finding.output !== "" && section("The end of the server's output", html("pre", { class: "output" }, finding.output)),
    );
  };
  return [...list.map(show), leftOut > 0 && remark(`Left out to bound the page's size: ${count(leftOut, "more finding")}, which statewalk findings lists.`)];
}

/**
 * Opens a finding and scrolls to it, and reports whether the page has it.
 * @param {string} id
 */
function revealFinding(id) {
  const finding = [...document.querySelectorAll("details")].find((each) => each.dataset.finding === id);
  if (!finding) return false;
  finding.open = true;
  finding.scrollIntoView();
  finding.querySelector("summary")?.focus({ preventScroll: true });
  return true;
}
