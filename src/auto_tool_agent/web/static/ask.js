// The composer: Enter sends, a draft outlasts a reload, and the estimate follows what is typed.
import { fetched } from "./job.js";

const text = document.getElementById("text"), estimate = document.getElementById("estimate");
let timer;

async function showEstimate() {
  try {
    estimate.innerHTML = await (await fetched(`/estimate?characters=${text.value.length}`)).text();
  } catch {
    estimate.querySelector("strong").textContent = "unknown";
  }
}

function onInput() {
  const most = Number(text.dataset.most);
  // The server also limits the bytes of a form, and could not give back a text that it never read.
  const fits = text.value.length <= most && new URLSearchParams({ text: text.value }).toString().length < 900_000;
  text.setCustomValidity(fits ? "" : "The request is too long. Put data in a file, and name the file.");
  if (fits) sessionStorage.setItem("draft", text.value);
  clearTimeout(timer);
  timer = setTimeout(showEstimate, 400);
}

text.addEventListener("input", onInput);
text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (text.value.trim()) document.getElementById("send").click();
});
text.form.addEventListener("submit", () => {
  document.getElementById("send").disabled = true;
  sessionStorage.setItem("sent", text.value.trim());
});
document.addEventListener("job-ended", showEstimate);

// A draft goes only once it is seen to have arrived, so a server that has stopped loses none.
if (sessionStorage.getItem("sent") && [...document.querySelectorAll(".request")].at(-1)?.textContent.endsWith(sessionStorage.getItem("sent"))) {
  sessionStorage.removeItem("draft");
}
sessionStorage.removeItem("sent");
text.value ||= sessionStorage.getItem("draft") ?? "";
if (text.value) onInput();
(document.querySelector(".question") ?? text).focus({ preventScroll: true });
if (document.querySelector(".request")) scrollTo(0, document.documentElement.scrollHeight);
