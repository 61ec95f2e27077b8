// The choice between the campaign's own machine and those of the sweep.

class Slider {
  /** @param {() => void} changed */
  constructor(changed) {
    this.input = byID("epsilon", HTMLInputElement);
    /** @type {Radius[]} */
    this.radii = [];
    /**
     * The chosen radius, or undefined for the campaign's own machine.
     * @type {number | undefined}
     */
    this.epsilon = undefined;
    /** @param {number | undefined} epsilon */
    const choose = (epsilon) => {
      if (epsilon === this.epsilon) return;
      this.epsilon = epsilon;
      changed();
    };
    // A click on the knob where it stands is no input, and still chooses that radius.
    for (const type of ["input", "click"]) this.input.addEventListener(type, () => choose(this.radii[this.input.valueAsNumber].epsilon));
    part("own").addEventListener("click", () => choose(undefined));
  }

  /**
   * Returns the chosen radius, if any.
   * @param {Campaign} campaign
   * @param {Sweep | null} sweep
   */
  show(campaign, sweep) {
    const radii = (this.radii = sweep?.radii ?? []);
    const chosen = radii.find((radius) => radius.epsilon === this.epsilon);
    const distances = radii.map((radius) => Math.abs(radius.epsilon - (chosen ?? campaign).epsilon));
    const index = Math.max(distances.indexOf(Math.min(...distances)), 0);
    this.input.disabled = !sweep;
    this.input.max = String(Math.max(radii.length - 1, 0));
    this.input.value = String(index);
    this.input.setAttribute("aria-valuetext", `ε = ${radii[index]?.epsilon ?? campaign.epsilon}`);
    part("own").setAttribute("aria-pressed", String(!chosen));
    part("track").classList.toggle("idle", !chosen);
    part("track").hidden = !sweep;

    // The scale is logarithmic, since the smallest radii can have a hundred times the states.
    const most = Math.log1p(Math.max(1, ...radii.map((radius) => radius.states)));
    const bars = radii.map((radius) => {
      const bar = html("i", { class: radius === chosen ? "current" : radius.epsilon === sweep?.recommended && "recommended" });
      bar.style.height = `${(100 * Math.log1p(radius.states)) / most}%`;
      return bar;
    });
    part("bars").replaceChildren(...bars);

    const source = chosen ? ` in the sweep; ${Math.floor(100 * chosen.agreement)}% of repeats agree` : " in the campaign";
    const advice = sweep ? `A sweep of ${count(sweep.executions, "execution")} recommends ${sweep.recommended}` : campaign.sweepNote;
    patch(part("radius"), [html("b", {}, `ε = ${(chosen ?? campaign).epsilon}`), source, html("br"), advice]);
    part("radius").title = sweep ? `Recommended ε: ${sweep.recommended}, ${sweep.reason}` : "";
    return chosen;
  }
}
