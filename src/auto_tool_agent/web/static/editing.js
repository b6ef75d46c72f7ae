// Comforts for the forms of tools and prompts, all of which work without them. Tab is left alone, so it is no trap.

for (const button of document.querySelectorAll("form[method=post] button")) {
  const form = button.form, label = button.textContent;
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy) return event.preventDefault();
    form.ariaBusy = "true";
    button.textContent = button.dataset.busy ?? label;
  });
  addEventListener("pageshow", () => {  // the Back button may bring the page back as it was left
    form.ariaBusy = null;
    button.textContent = label;
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
}

for (const form of document.querySelectorAll("[data-editor]")) {
  form.addEventListener("input", () => (form.dataset.editor = "unsaved"));
  addEventListener("beforeunload", (event) => {
    if (form.dataset.editor === "unsaved" && !form.ariaBusy) event.preventDefault();
  });
}

for (const area of document.querySelectorAll("[data-python]")) {
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
    const line = area.value.slice(0, area.selectionStart).split("\n").pop();
    const indent = line.match(/^\s*/)[0] + (line.endsWith(":") ? "    " : "");
    // Of the ways to insert text, only this one can be undone.
    if (indent && document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
  });
}
