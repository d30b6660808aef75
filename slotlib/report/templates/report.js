// The page is complete without this, which only makes it easier to move through.
for (const stepper of document.querySelectorAll(".stepper")) {
  const frames = [...stepper.querySelectorAll(".frame")];
  const controls = document.createElement("div");
  controls.className = "controls";
  controls.innerHTML =
    '<button type="button">Back</button><input type="range" min="0" value="0" aria-label="Step">' +
    '<button type="button">Next</button>';
  const [back, slider, next] = controls.children;
  slider.max = frames.length - 1;
  const show = (step) => {
    slider.value = step;
    frames.forEach((frame, index) => frame.classList.toggle("away", index !== +slider.value));
  };
  back.onclick = () => show(+slider.value - 1);
  next.onclick = () => show(+slider.value + 1);
  slider.oninput = () => show(slider.value);
  frames[0].before(controls);
  show(0);
}

for (const block of document.querySelectorAll("pre")) {
  const text = block.textContent, copy = document.createElement("button");
  copy.textContent = "Copy";
  copy.onclick = () => navigator.clipboard.writeText(text).then(() => (copy.textContent = "Copied"));
  if (navigator.clipboard) block.append(copy);
}

function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  for (let part = target; part; part = part.parentElement) if (part.matches("details")) part.open = true;
  target?.scrollIntoView();
}
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link) reveal(link.hash);
});
reveal(location.hash);

// The contents list the sections of the chapter that is in view.
const entries = [...document.querySelectorAll("nav li")];
addEventListener("scroll", () => {
  const top = (entry) => document.getElementById(decodeURIComponent(entry.firstChild.hash.slice(1))).getBoundingClientRect().top;
  const current = entries.findLast((entry) => entry.matches(".level2") && top(entry) < innerHeight / 2);
  let chapter;
  for (const entry of entries) {
    if (entry.matches(".level2")) chapter = entry;
    entry.classList.toggle("current", chapter === current);
  }
}, { passive: true });

let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint = [...document.querySelectorAll("details:is(.section, .finding):not([open])")];
  for (const details of openedToPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedToPrint) details.open = false;
});
