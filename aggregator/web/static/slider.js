// The slider through a pile's days.
import { on, show } from "./page.js";

let showing = false;

on("input", "#day", async (slider) => {
  if (showing) return; // the days that it passes meanwhile are skipped
  showing = true;
  for (let shown; shown !== slider.value; ) {
    shown = slider.value;
    const address = new URL(location);
    const at = slider.dataset.stops.split(" ")[shown];
    at ? address.searchParams.set("at", at) : address.searchParams.delete("at");
    await show(address.href);
  }
  showing = false;
});

// A slider that has been moved no longer follows its attribute.
document.addEventListener("shown", () => showing || document.getElementById("day")?.form.reset());
