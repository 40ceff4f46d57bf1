// Labelling single patches for the next model: those most worth it, or those most like some examples.

import { byId, el, fill, toast } from "/common/dom.js";
import { commandButtons } from "../core/commands.js";
import { askSpecies } from "../core/dialogs.js";
import { UNDO, save, saved, signedIn } from "../core/edits.js";
import { cropUrl, framePath, latestOnly, on, read, refOf, speciesInfo, state, write } from "../core/state.js";
import { Tiles } from "../core/tiles.js";
import { cropPicture, emptyState, prefetch } from "../core/widgets.js";
import { count } from "../core/words.js";

const MODES = { next: "Label next", alike: "More like these" };
const ANSWERS = new Map([
  [true, { word: "Yes", tone: "confirmed" }],
  [false, { word: "No", tone: "rejected" }],
  [null, { word: "Unsure", tone: "unsure" }],
]);
const MOST_EXAMPLES = 50;
const EXAMPLES_SHOWN = 8;

const idOf = (crop) => `${framePath(crop)}/${crop.patch}`;

export class LabelPage {
  #mode = "next";
  #species = state.species;
  #examples = new Map();
  #crops = new Map();
  /** Each patch's stored answer, as { present, action }. */
  #answers = new Map();
  #notice = null;
  #stale = true;
  #frames;
  #commands;

  #tiles = new Tiles(byId("label-tiles"), byId("label-pager"), {
    tile: (id) => this.#tile(id),
    empty: () => this.#notice,
    moved: () => prefetch(this.#tiles.page(1).map((id) => cropUrl(this.#crops.get(id)))),
    open: () => this.#open(),
  });

  constructor(frames) {
    this.#frames = frames;
    this.#commands = this.#makeCommands();
    fill(byId("label-actions"), el("strong", { id: "label-question" }), commandButtons(this.#commands));
    byId("label-species").addEventListener("click", () => this.#chooseSpecies());
    on("examples", (crops) => this.#addExamples(crops));
    on("undone", ({ action }) => this.#forget(action));
  }

  commands = () => this.#commands;

  /** The batch stays while the reviewer visits other pages. */
  load() {
    this.#species ??= state.species;
    return this.#stale && this.#rank();
  }

  #rank = latestOnly(
    async () => {
      this.#stale = false;
      this.#drawBar();
      this.#list([], emptyState("Looking through the survey…"));
      await saved();
      try {
        return await this.#fetch();
      } catch (error) {
        return { crops: [], notice: emptyState("No patches to offer", error.message) };
      }
    },
    ({ crops = [], notice }) => this.#list(crops, notice ?? emptyState("No patch is left to label")),
  );

  async #fetch() {
    const species = this.#species;
    if (this.#mode === "alike" && this.#examples.size) {
      return { crops: await write("alike", { species, examples: [...this.#examples.values()] }) };
    }
    if (this.#mode === "next" && speciesInfo(species)?.assessed)
      return { crops: await read("label-next", { species }) };
    const title = this.#mode === "alike" || !species ? "No examples yet" : `${species} is not assessed`;
    const how =
      "Open a frame that shows the plant (G on the Stands page goes to any), click its patch and press L. The survey is then ranked by likeness.";
    return { notice: emptyState(title, how) };
  }

  #list(crops, notice) {
    this.#notice = notice;
    this.#answers.clear();
    this.#crops = new Map(crops.map((crop) => [idOf(crop), crop]));
    this.#tiles.ids = [];
    this.#tiles.setIds([...this.#crops.keys()]);
  }

  #tile(id) {
    const crop = this.#crops.get(id);
    const answer = ANSWERS.get(this.#answers.get(id)?.present);
    const mark = answer && el("span", { class: `status ${answer.tone}` }, answer.word);
    return [
      el(
        "div",
        { class: `crop ${answer?.tone ?? ""}` },
        cropPicture(crop, "A patch"),
        el("div", { class: "marks" }, mark),
      ),
      el("div", { class: "caption muted" }, `Frame ${crop.frame}`),
    ];
  }

  #drawBar() {
    const modeButton = ([mode, title]) =>
      el(
        "button",
        { "aria-pressed": String(mode === this.#mode), onclick: () => this.#setMode(mode) },
        title,
      );
    fill(byId("label-modes"), Object.entries(MODES).map(modeButton));
    fill(byId("label-species"), el("kbd", {}, "S"), " ", this.#species ?? "Choose a species");
    fill(byId("label-question"), this.#species && `Is there ${this.#species} in the patch?`);
    const examples = [...this.#examples.values()];
    const clear = () => {
      this.#examples.clear();
      return this.#rank();
    };
    fill(
      byId("label-examples"),
      this.#mode === "next"
        ? el("span", { class: "muted name" }, "The model may be wrong about these patches.")
        : examples.length > 0 && [
            el("span", { class: "muted" }, count(examples.length, "example")),
            examples.slice(-EXAMPLES_SHOWN).map((crop) => cropPicture(crop, "An example")),
            el("button", { onclick: clear }, "Clear"),
          ],
    );
  }

  #setMode(mode) {
    this.#mode = mode;
    return this.#rank();
  }

  async #chooseSpecies() {
    const species = await askSpecies("Species to label");
    if (!species) return;
    this.#species = species;
    await this.#rank();
  }

  /** Examples of another species than before start a new search. */
  #addExamples(crops) {
    const species = crops[0]?.species ?? this.#species;
    if (species !== this.#species) this.#examples.clear();
    this.#species = species;
    for (const crop of crops.filter(({ patch }) => patch !== null)) this.#remember(crop);
    this.#mode = "alike";
    this.#stale = true;
  }

  #remember(crop) {
    this.#examples.set(idOf(crop), { ...refOf(crop), patch: crop.patch });
    if (this.#examples.size > MOST_EXAMPLES) this.#examples.delete(this.#examples.keys().next().value);
  }

  async #answer(present) {
    const ids = this.#tiles.targets;
    if (!ids.length) return;
    if (!this.#species) {
      toast("Choose the species first: press S.");
      return;
    }
    if (!(await signedIn())) return;
    for (const id of ids) this.#answers.set(id, { present });
    this.#tiles.draw(ids);
    this.#tiles.advance((id) => !this.#answers.has(id));
    await Promise.all(ids.map((id) => this.#store(id, this.#answers.get(id))));
  }

  async #store(id, answer) {
    const crop = this.#crops.get(id);
    const body = { ref: refOf(crop), patch: crop.patch, species: this.#species, present: answer.present };
    try {
      answer.action = (await save("label-patch", body, "labelled a patch")).action;
    } catch (error) {
      this.#answers.delete(id);
      this.#tiles.draw([id]);
      throw error;
    }
  }

  #forget(action) {
    const [id] = [...this.#answers].find(([, answer]) => answer.action === action) ?? [];
    if (!id) return;
    this.#answers.delete(id);
    this.#tiles.moveTo(this.#tiles.ids.indexOf(id));
    this.#tiles.draw([id]);
  }

  /** Each "yes" becomes an example, so a search by likeness gets better with every batch. */
  #nextBatch() {
    for (const [id, { present }] of this.#answers) if (present) this.#remember(this.#crops.get(id));
    return this.#rank();
  }

  #open() {
    return this.#tiles.current && this.#frames.open(this.#crops.get(this.#tiles.current), this.#species);
  }

  #makeCommands() {
    return [
      {
        key: "y",
        label: "The species is in the patch",
        button: "Yes",
        tone: "confirmed",
        run: () => this.#answer(true),
      },
      {
        key: "n",
        label: "The species is not in it",
        button: "No",
        tone: "rejected",
        run: () => this.#answer(false),
      },
      { key: "u", label: "Unsure", button: "Unsure", tone: "unsure", run: () => this.#answer(null) },
      { key: "Enter", label: "Open the frame", button: "Open", run: () => this.#open() },
      { key: "r", label: "Get the next batch", button: "Next batch", run: () => this.#nextBatch() },
      UNDO,
      { key: "s", label: "Choose the species", run: () => this.#chooseSpecies() },
      {
        key: "v",
        label: "Switch between the two lists",
        run: () => this.#setMode(this.#mode === "next" ? "alike" : "next"),
      },
      ...this.#tiles.commands(),
    ];
  }
}
