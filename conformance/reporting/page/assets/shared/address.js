// The view lives in the address, after the #, so that it can be reloaded, sent and gone back to.

const SETTLING_MS = 100;
const VISITED = "visited";
let pendingAddress = null;

const addressFields = () => new URLSearchParams(location.hash.slice(1));

/** `fields` are pairs of a name and a value. Empty values are left out. */
function addressOf(fields) {
  const given = fields.filter(([, value]) => value);
  const text = String(new URLSearchParams(given));
  return `#${text.replace(/%(2F|3A|2C)/g, decodeURIComponent)}`;
}

function settleAddress() {
  if (pendingAddress) history.replaceState(VISITED, "", pendingAddress);
  pendingAddress = null;
}

/** A step that Back undoes. */
function pushAddress(address) {
  settleAddress();
  if (address !== (location.hash || "#")) history.pushState(VISITED, "", address);
}

/** For keystrokes, which would flood the history, and which browsers ration. */
function replaceAddress(address) {
  if (!pendingAddress) setTimeout(settleAddress, SETTLING_MS);
  pendingAddress = address;
}

/**
 * Calls `show` now, and whenever the reader goes back, forward or to an address typed by hand.
 * `reveal` scrolls to what a new address names. In the history, the browser knows the place.
 */
function followAddress(show, reveal) {
  function follow(isNew) {
    pendingAddress = null;
    show();
    history.replaceState(VISITED, "");
    if (isNew) reveal();
  }
  addEventListener("popstate", ({ state }) => follow(state !== VISITED));
  follow(true);
}

/** A search is one step in the history, however many keys it took. */
function followSearch(search, onInput) {
  let typing = false;
  const stop = () => (typing = false);
  search.addEventListener("blur", stop);
  addEventListener("popstate", stop);
  search.addEventListener("input", () => {
    onInput(search.value, typing ? replaceAddress : pushAddress);
    typing = true;
  });
}

// The key goes to the search box of the section that has the focus, or else of the one in sight.
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.type === "search" || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const all = [...document.querySelectorAll("section:not([hidden]):has([type=search])")];
  const inSight = all.find((one) => one.getBoundingClientRect().bottom > innerHeight / 3);
  const own = all.find((one) => one.contains(event.target)) ?? inSight ?? all.at(-1);
  own?.querySelector("[type=search]").focus();
  own?.querySelector("[type=search]").select();
});
