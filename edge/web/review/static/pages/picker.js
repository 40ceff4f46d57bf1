// Choosing survey folders, when `edge review` was given none.

import { get, post } from "/common/api.js";
import { byId, el, fill } from "/common/dom.js";
import { emptyState } from "../core/widgets.js";

const chosen = new Map();
let parent = null;

export function showPicker() {
  byId("picker").hidden = false;
  byId("picker-up").addEventListener("click", () => browse(parent));
  byId("picker-open").addEventListener("click", () => open([...chosen.keys()]));
  byId("picker-go").addEventListener("submit", (event) => {
    event.preventDefault();
    browse(byId("picker-path").value);
  });
  return browse(".");
}

const showingProblems = (act) => async (argument) => {
  try {
    fill(byId("picker-problem"));
    await act(argument);
  } catch (error) {
    fill(byId("picker-problem"), error.message);
  }
};

const browse = showingProblems(async (path) => {
  const listing = await get("/api/folders", { path });
  const folders = listing.here.is_survey ? [listing.here] : listing.folders;
  parent = listing.parent;
  byId("picker-up").disabled = !parent;
  byId("picker-path").value = listing.here.path;
  fill(
    byId("picker-places"),
    listing.places.map(({ name, path }) => el("button", { onclick: () => browse(path) }, name)),
  );
  const rows = folders.map((folder) => (folder.is_survey ? surveyRow(folder) : folderRow(folder)));
  fill(
    byId("picker-folders"),
    rows.length ? rows : emptyState("No folders here", "A survey's folder holds survey.db."),
  );
});

const open = showingProblems(async (folders) => {
  location.search = `?open=${await post("/api/open", { folders })}`;
});

const folderRow = ({ name, path }) =>
  el("button", { class: "folder name", onclick: () => browse(path) }, name);

function surveyRow({ name, path }) {
  const onchange = ({ target }) => {
    if (target.checked) chosen.set(path, name);
    else chosen.delete(path);
    byId("picker-open").disabled = !chosen.size;
    fill(byId("picker-chosen"), [...chosen.values()].join(", "));
  };
  return el(
    "label",
    { class: "survey row", ondblclick: () => open([path]) },
    el("input", { type: "checkbox", checked: chosen.has(path), onchange }),
    el("strong", { class: "grow name" }, name),
    el("span", { class: "status confirmed" }, "Survey"),
  );
}
