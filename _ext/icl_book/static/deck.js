// Starts a deck. It follows the system's theme, but is light on paper.
"use strict";

const iclOnPaper = location.search.includes("print-pdf");
document.documentElement.dataset.theme = !iclOnPaper && matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
for (const figure of document.querySelectorAll(".icl-interactive, .icl-playground")) figure.dataset.preventSwipe = "";
// The speaker's window cannot typeset, so notes keep their formulas as text.
window.MathJax = { options: { ignoreHtmlClass: "mathjax_ignore|notes", processHtmlClass: "math" } };

Reveal.initialize({
  width: 960,
  height: 540,
  margin: 0,
  maxScale: 5,
  center: false,
  display: "flex",
  hash: true,
  slideNumber: true,
  controlsTutorial: false,
  transition: "none",
  scrollActivationWidth: 0,
  pdfSeparateFragments: false,
  pdfMaxPagesPerSlide: 1,
  // A playground's button keeps Space and Enter, and a menu all but the keys of a remote.
  keyboardCondition: (event) => event.key.startsWith("Page") || !event.target.matches?.([" ", "Enter"].includes(event.key) ? "button, select" : "select"),
  plugins: [RevealNotes],
});
// A control that keeps the focus would swallow the keys of the presenter's remote.
document.addEventListener("keydown", (event) => event.key.startsWith("Page") && document.activeElement.blur(), true);

// Only the view for printing lays every slide out, so Ctrl+P goes there first.
document.addEventListener("keydown", (event) => {
  if (iclOnPaper || event.key !== "p" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  location.search = "?print-pdf";
});
