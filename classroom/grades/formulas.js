/* global MathJax */
// Runs inside formulas.py, after MathJax's own parts.

const { adaptors, handlers, input, mathjax, output } = MathJax._;
const adaptor = adaptors.liteAdaptor.liteAdaptor();
handlers.html_ts.RegisterHTMLHandler(adaptor);
const font = new output.svg.fonts.tex_ts.TeXFont();

// A student's TeX makes no link and no style. Without these packages, \mmlToken, \unicode and
// \bbox could still set such attributes.
const packages = input.tex.AllPackages.AllPackages.filter((name) => !["html", "action"].includes(name));
const unsafe = ["href", "style", "class", "id", "fontfamily", "fontweight", "fontstyle"];
const strip = (node) => unsafe.forEach((name) => delete node.attributes?.getAllAttributes()[name]);

/** Return a picture for each [TeX, display], or "" if it has none, and then what they all share. */
globalThis.draw = (formulas) => {
  const tex = new input.tex_ts.TeX({ packages, macros: { require: ["", 1] } });
  tex.postFilters.add(({ data }) => void data.root.walkTree(strip));
  const svg = new output.svg_ts.SVG({ font, fontCache: "global" });
  const page = mathjax.mathjax.document("", { InputJax: tex, OutputJax: svg });
  const pictures = formulas.map(([source, display]) => {
    try {
      return adaptor.outerHTML(page.convert(source, { display }));
    } catch {
      return ""; // such as braces nested too deep for the stack
    }
  });
  const shared = [svg.styleSheet(page), svg.pageElements(page)];
  return [...pictures, shared.map((node) => adaptor.outerHTML(node)).join("")];
};
