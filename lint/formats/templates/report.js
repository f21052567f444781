const form = document.getElementById("filters");
const { words, label, code, fixable, shown } = form.elements;
const models = [...document.querySelectorAll(".model")].map((section) => ({
  section,
  findings: [...section.querySelectorAll(".finding")].map((card) => ({
    card,
    text: `${section.querySelector("h2").textContent} ${card.textContent}`.toLowerCase(),
  })),
}));

function filter() {
  const terms = words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const filtering = terms.length > 0 || label.value || code.value || fixable.checked;
  const fits = ({ card: { dataset }, text }) =>
    terms.every((term) => text.includes(term)) &&
    ["", dataset.label].includes(label.value) &&
    ["", dataset.code].includes(code.value) &&
    (!fixable.checked || "fixable" in dataset);
  for (const { section, findings } of models) {
    for (const finding of findings) finding.card.hidden = !fits(finding);
    section.hidden = filtering && findings.every(({ card }) => card.hidden);
  }
  const all = models.flatMap(({ findings }) => findings);
  shown.value = filtering ? `${all.filter(({ card }) => !card.hidden).length} of ${all.length} shown` : "";
}

form.hidden = false;
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
for (const link of document.querySelectorAll(".finding a")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).parentElement.open = true));
}
