// Light or dark: as the system is, until the reader switches. The browser remembers that.

const themed = document.documentElement.style;

function remembering(use) {
  try {
    use(localStorage);
  } catch {
    // A sandboxed frame has no storage, and then the choice lasts until the page is left.
  }
}

remembering((storage) => (themed.colorScheme = storage.getItem("conformance-theme") ?? ""));
byId("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (themed.colorScheme || system) === "dark" ? "light" : "dark";
  themed.colorScheme = chosen === system ? "" : chosen;
  remembering((storage) => storage.setItem("conformance-theme", themed.colorScheme));
});
