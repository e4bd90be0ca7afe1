// The tour of a first visit. Its steps are in templates/tour.html, and it opens only a fictional study.

import { $, mounted, showPage } from "./dom.js";
import { browserStore } from "./stores.js";

const SEEN = "tour-seen";
const DEMO_STUDY = ".studies tr[data-fictional]";

export async function offerTour(run) {
  if (browserStore.getItem(SEEN)) return;
  await mounted(".studies");
  if ($(DEMO_STUDY) && document.body.dataset.study === "none") showStep(0, run);
}

/** A step that does not exist ends the tour. */
export async function showStep(number, run) {
  browserStore.setItem(SEEN, "true");
  const steps = [...$("#tour").children];
  for (const [at, step] of steps.entries()) step.hidden = at !== number;
  $(".tour-spot")?.classList.remove("tour-spot");
  $("#tour").hidden = !steps[number];
  document.activeElement.blur();
  if (!steps[number]) return;
  const { place, spot } = steps[number].dataset;
  if (place === "priors" || place === "observations") showPage("read");
  if (place !== "study") showPage(place);
  else if ($(DEMO_STUDY)) await run("open", $(DEMO_STUDY).dataset);
  await mounted(spot);
  if (!steps[number].hidden) $(spot).classList.add("tour-spot");
}
