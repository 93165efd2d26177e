// What the three surfaces share: the requests, the states of a load, and the controls around the list.

const [options, credential, notice, columns, arrivals] =
  ["options", "credential", "notice", "columns", "arrivals"].map(id => document.getElementById(id));
export const [rows, controls] = ["rows", "controls"].map(id => document.getElementById(id));

export const here = new URLSearchParams(location.search);
const pick = names => Object.fromEntries([...here].filter(([name, value]) => value && names.includes(name)));
const filter = pick(["open", "search"]), order = pick(["sort", "order_by"]), view = pick(["view"]);

const currentCredential = () => sessionStorage.credential ?? credential.options[0].value;
const signedInAs = currentCredential();

// Children are nodes or text. No string is ever parsed as HTML.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const url = (path, parameters) => `${path}?${new URLSearchParams(parameters)}`;
// The address of this list. It leaves the place in it behind, unless `parameters` has one.
export const address = parameters => url("/", { ...filter, ...order, ...view, ...parameters });
export const link = (text, href, current) => element("a", { href, ariaCurrent: current ? "page" : null }, text);
export const status = text => element("span", { id: "status" }, text);

export function row(ticket) {
  const item = element("li", {},
    element("span", {}, `#${ticket.id}`),
    element("span", { className: "title" }, ticket.title),
    element("span", {}, ticket.priority === null ? "" : `P${ticket.priority}`),
    element("span", {}, ticket.open ? "open" : "closed"),
    element("span", {}, ticket.created_at.slice(0, 10)));
  item.dataset.id = ticket.id;
  return item;
}

// Without a time limit, a request that hangs would leave the list loading for ever.
async function send(target, { headers, ...request } = {}) {
  const response = await fetch(target, {
    ...request,
    headers: { ...headers, authorization: `Bearer ${signedInAs}` },
    signal: AbortSignal.timeout(20_000),
  });
  if (response.ok) return response;
  const problem = await response.json();
  throw Object.assign(new Error(problem.detail), { code: problem.code });
}

export async function get(path, parameters) {
  return (await send(url(path, { ...filter, ...order, ...parameters }))).json();
}

export function say(text, ...waysOn) {
  notice.className = "";
  notice.replaceChildren(text, ...waysOn);
}

export function sayEmpty() {
  if (Object.keys(filter).length) say("No tickets match.", link("Show all tickets", url("/", view)));
  else say("There are no tickets yet.", element("button", { onclick: addTicket }, "Add the first"));
}

// A problem's `detail` is for the client's programmer. A reader gets a sentence, and a way on.
function explain(error, retry) {
  switch (error.code) {
    case "invalid_page_number":
      return ["There is no such page. A page has a whole number from 1 up.", link("Go to the first page", address())];
    case "page_too_deep":
      return ["Numbered pages do not go that far.", link("Go to the first page", address())];
    case "unknown_sort":
    case "invalid_parameter":
      return ["This link has a sort or a filter that the list does not offer.", link("Show all tickets", url("/", view))];
    case "invalid_signature":
    case "expired_cursor":
    case "query_changed":
      return ["This list is out of date.", element("button", { onclick: () => location.reload() }, "Reload it")];
    case "unauthorized":
      return ["You are not signed in. Choose a credential above."];
    default:
      return ["The help desk did not answer.", element("button", { id: "retry", onclick: retry }, "Try again")];
  }
}

function fail(error, retry) {
  say(...explain(error, retry));
  notice.className = "error";
}

// Runs one load at a time. Two at once would use one cursor twice, and repeat its rows.
export async function exclusively(load) {
  if (rows.ariaBusy === "true") return;
  rows.ariaBusy = "true";
  if (notice.className === "error") say("");
  await load().catch(error => fail(error, () => exclusively(load)));
  rows.ariaBusy = "false";
}

// The first answer marks the newest ticket, and each later one counts those that are newer.
let since = "";
async function poll() {
  try {
    const answer = await (await send(url("/tickets/new", { ...filter, since }))).json();
    since = answer.since;
    arrivals.hidden = !answer.count?.value;
    arrivals.text = `${answer.count?.value}${answer.count?.kind === "more_than" ? "+" : ""} new`;
  } catch (error) {
    // The list is still good, so the reader is not told. A mark that is refused is replaced.
    if (error.code) since = "";
  }
}

async function addTicket() {
  const body = JSON.stringify({ title: "A new ticket" });
  try {
    await send("/tickets", { method: "POST", headers: { "content-type": "application/json" }, body });
    if (notice.className === "error") say("");
    await poll();
  } catch (error) {
    fail(error, addTicket);
  }
}

function showColumns() {
  const sorted = (order.order_by ?? (order.sort ? "" : "-created_at")).split(",")[0];
  const sortable = (label, field) => {
    const arrow = { [field]: " ▲", [`-${field}`]: " ▼" }[sorted] ?? "";
    return link(label + arrow, url("/", { ...filter, ...view, order_by: sorted === field ? `-${field}` : field }));
  };
  columns.append(sortable("Id", "id"), sortable("Title", "title"), sortable("Priority", "priority"),
    element("span", {}, "State"), sortable("Opened", "created_at"));
}

// The browser may keep a whole page for Back, rows and all, whatever the responses' headers said. So a
// page is put away hidden, and is shown again only to the credential that loaded it.
function restore() {
  if (currentCredential() !== signedInAs) {
    document.body.replaceChildren();
    return location.reload();
  }
  document.body.style.visibility = "";
  // Back also restores the fields as they were left, which is already changed.
  for (const name of ["view", "sort", "order_by", "open", "search"]) options.elements[name].value = here.get(name) ?? "";
  credential.value = signedInAs;
}

export function start(surface) {
  onpagehide = () => { document.body.style.visibility = "hidden"; };
  onpageshow = restore;
  restore();
  // A change of filter or credential is a new list, so the form leaves the place behind.
  options.onchange = () => {
    sessionStorage.credential = credential.value;
    options.submit();
  };
  document.getElementById("add").onclick = addTicket;
  showColumns();
  arrivals.href = url("/", { ...filter, ...view });
  setInterval(() => document.hidden || poll(), 5_000);

  rows.ariaBusy = "false";
  // The mark comes first, so that no ticket can arrive between the rows and it.
  exclusively(async () => { await poll(); await surface(); });
}
