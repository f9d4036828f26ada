// Shows the model's markup. It tells Python about a click on any part that has a data-click key,
// and about a new value in any input that has a data-change key. A drag over a part that has
// data-drag, the ranges of its two axes, sends the pointer's place on them.

const TIMEOUT = 5000; // milliseconds, after which an answer is taken to be lost
const SMALLEST = 0.68; // a picture that would have to shrink below this scale scrolls instead

function render({ model, el }) {
  el.classList.add("kit-canvas");
  const stage = el.appendChild(document.createElement("div"));
  stage.className = "kit-stage";
  const viewport = model.get("zoomable") ? new Viewport(el, stage) : null;
  const keyOf = (part) => part.dataset?.click ?? part.dataset?.change;

  function draw() {
    // Replacing the picture would otherwise lose a keyboard user's place in it.
    const focused = stage.contains(document.activeElement) && keyOf(document.activeElement);
    const scrolled = stage.firstElementChild?.scrollTop;
    stage.innerHTML = model.get("svg");
    if (scrolled && stage.firstElementChild) stage.firstElementChild.scrollTop = scrolled;
    const svg = stage.querySelector(":scope > svg");
    if (viewport) viewport.adopt();
    else if (svg) svg.style.minWidth = `${SMALLEST * svg.viewBox.baseVal.width}px`;
    if (stage.querySelector("[data-drag]")) stage.style.touchAction = "none";
    const parts = [...stage.querySelectorAll("[data-click], [data-change]")];
    const part = parts.find((part) => keyOf(part) === focused);
    part?.focus({ preventScroll: true });
    part?.select?.();
  }

  function press(event) {
    const part = event.target.closest("[data-click]");
    const pressed = event.type === "click" || (["Enter", " "].includes(event.key) && !event.shiftKey);
    if (!part || !pressed) return;
    event.preventDefault();
    event.stopPropagation();
    model.send(JSON.parse(part.dataset.click));
  }

  function submit({ target }) {
    if (!target.dataset.change || target.value === target.defaultValue) return;
    model.send([...JSON.parse(target.dataset.change), target.value]);
    target.value = target.defaultValue; // until Python accepts it
  }

  // Only one place is on its way at a time. Later ones replace each other until Python answers.
  let waiting = null;
  let sent = -Infinity;

  function flush() {
    if (!waiting || performance.now() - sent < TIMEOUT) return;
    model.send(waiting);
    waiting = null;
    sent = performance.now();
  }

  function drag(event) {
    const starting = event.type === "pointerdown" && event.button === 0 && event.target.dataset?.drag;
    if (starting) stage.setPointerCapture(event.pointerId);
    const part = stage.querySelector("[data-drag]");
    if (!part || !stage.hasPointerCapture(event.pointerId)) return;
    event.preventDefault();
    const { left, bottom, width, height } = part.getBoundingClientRect();
    const shares = [(event.clientX - left) / width, (bottom - event.clientY) / height];
    waiting = JSON.parse(part.dataset.drag).map(([low, high], i) => low + shares[i] * (high - low));
    flush();
  }

  model.on("msg:custom", () => {
    sent = -Infinity;
    flush();
  });
  stage.addEventListener("pointerdown", drag);
  stage.addEventListener("pointermove", drag);
  stage.addEventListener("click", press);
  stage.addEventListener("keydown", press);
  stage.addEventListener("change", submit);
  // JupyterLab can cancel Enter before it becomes a change.
  stage.addEventListener("keydown", (event) => event.key === "Enter" && submit(event));
  model.on("change:svg", draw);
  draw();
}

export default { render };
