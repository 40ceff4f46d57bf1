// One frame at a time, over whichever view opened it.

import { byId, el, fill, toast } from "/common/dom.js";
import { arrows, commandButtons } from "../core/commands.js";
import { askSpecies } from "../core/dialogs.js";
import { UNDO, save } from "../core/edits.js";
import {
  emit,
  framePath,
  latestOnly,
  on,
  previewUrl,
  read,
  refOf,
  speciesNames,
  state,
} from "../core/state.js";
import { prefetch } from "../core/widgets.js";
import { verdictCommands } from "../stands/verdicts.js";
import { Boxes } from "./boxes.js";
import { Heat } from "./heat.js";
import { boxesSection, frameSection, scoresSection, standSection } from "./panel.js";
import { PatchGrid } from "./patches.js";
import { Stage } from "./stage.js";

const DRAWING_HINT = "Drag to draw. Arrows move the box, and Shift with arrows resizes it.";

export class FrameView {
  #ref = null;
  #info = null;
  /** What verdicts apply to: always a stand that the frame on screen belongs to. */
  #stand = null;
  #species = null;
  /** The frames that have been on screen. A verdict labels those that belong to its stand. */
  #shown = new Map();
  /** Set while the view follows the queue's cursor. */
  #queue = null;
  #followed = null;
  #steps = Promise.resolve();
  #stepsWaiting = 0;

  #heat = new Heat();
  #grid = new PatchGrid();
  #boxes = new Boxes({
    pointAt: (event) => this.#stage.pointAt(event),
    changed: () => this.#drawActions(),
    stored: () => this.#loadInfo(),
  });
  #stage = new Stage(byId("frame-stage"), this.#heat.node, this.#grid.node, this.#boxes.node);
  #commands = this.#makeCommands();
  #buttonsFor = null;

  constructor() {
    for (const name of ["changed", "undone"]) on(name, () => this.isOpen && this.#loadInfo());
    on("cursor", (stand) => this.#queue && stand?.id !== this.#followed && this.#showStand(stand));
    on("stands", (stands) => {
      this.#stand = stands.find(({ id }) => id === this.#stand?.id) ?? this.#stand;
      if (this.isOpen) this.#drawPanel();
    });
  }

  get isOpen() {
    return this.#ref !== null;
  }

  commands() {
    return this.#boxes.draft ? this.#boxes.commands : this.#commands;
  }

  /** Shows any frame. `crop.patch` places the cursor. */
  open(crop, species = state.species) {
    this.#species = species;
    this.#grid.moveTo(crop.patch);
    return this.#go(refOf(crop));
  }

  /** Shows the queue's stand, and keeps up with its cursor. `queue.step(by)` and `queue.decided()` move that. */
  follow(stand, queue) {
    this.#queue = queue;
    this.#showStand(stand);
  }

  close() {
    this.#ref = this.#queue = this.#stand = this.#followed = null;
    this.#heat.isOn = false;
    this.#shown.clear();
    byId("frame").hidden = true;
  }

  #showStand(stand) {
    this.#followed = stand?.id;
    this.#stand = stand;
    this.#shown.clear();
    if (stand) this.open(stand.cover, stand.proposed_as);
  }

  async #go(ref) {
    this.#ref = ref;
    this.#info = null;
    byId("frame").hidden = false;
    this.#boxes.draft = null;
    this.#draw();
    this.#heat.show(ref, this.#species);
    const [isShown] = await Promise.all([this.#stage.show(ref), this.#loadInfo()]);
    if (ref !== this.#ref || !this.#info) return;
    if (isShown) this.#shown.set(framePath(ref), ref);
    const isStepping = !this.#queue || this.#shown.size > 1;
    if (isStepping) prefetch([this.#info.next, this.#info.previous].filter(Boolean).map(previewUrl));
  }

  #loadInfo = latestOnly(
    () => read(framePath(this.#ref)),
    (info) => {
      if (!this.isOpen) return;
      const sameAs = (id) => info.stands.find((stand) => stand.id === id);
      this.#stand = sameAs(this.#stand?.id) ?? sameAs(this.#followed) ?? info.stands[0];
      this.#info = info;
      this.#draw();
    },
  );

  /** Steps wait their turn, so that quick presses are not lost. A key held down makes no backlog. */
  #step(direction, isHeld) {
    if (isHeld && this.#stepsWaiting) return undefined;
    this.#stepsWaiting += 1;
    const step = async () => {
      if (!this.isOpen) return;
      if (!this.#info) await this.#loadInfo();
      if (this.#info?.[direction]) await this.#go(this.#info[direction]);
      else toast(direction === "next" ? "This is the last frame." : "This is the first frame.");
    };
    this.#steps = this.#steps.then(step, step).finally(() => (this.#stepsWaiting -= 1));
    return this.#steps;
  }

  #draw() {
    this.#grid.show(this.#info?.scores[this.#species]);
    this.#boxes.show(this.#ref, this.#info?.boxes ?? []);
    this.#drawPanel();
  }

  #drawPanel() {
    const info = this.#info;
    fill(
      byId("frame-panel"),
      (info || this.#stand) && standSection(this.#stand),
      info && [
        frameSection(info),
        scoresSection(info, this.#species, (name) => this.#chooseSpecies(name)),
        boxesSection(info, (box) => this.#boxes.edit(box)),
      ],
    );
  }

  #drawActions() {
    if (this.#buttonsFor === this.commands()) return;
    this.#buttonsFor = this.commands();
    const hint = this.#boxes.draft && el("span", { class: "muted" }, DRAWING_HINT);
    fill(byId("frame-actions"), commandButtons(this.#buttonsFor), hint);
  }

  #chooseSpecies(name) {
    this.#species = name;
    this.#draw();
    return this.#heat.show(this.#ref, this.#species);
  }

  async #beginBox(kind) {
    const named = this.#stand?.species ?? this.#species;
    const known = kind === "not_this" || speciesNames().includes(named);
    const species = known ? named : await askSpecies("Species in the box");
    if (known || species) this.#boxes.begin(kind, species ?? "", this.#grid.box);
  }

  async #addStand() {
    const species = await askSpecies("Confirm a stand in this frame");
    const edit = species && (await save("add-stand", { ref: this.#ref, species }, "added a stand"));
    if (!edit || !this.isOpen) return;
    [this.#stand] = edit.stands;
    await this.#loadInfo();
  }

  async #findAlike() {
    const [ref, patch] = [this.#ref, this.#grid.cursor];
    const species = await askSpecies("Which species is in the dashed patch?");
    const edit =
      species && (await save("label-patch", { ref, patch, species, present: true }, "labelled a patch"));
    if (edit) emit("examples", [{ ...ref, patch, species }]);
  }

  async #split() {
    if (!this.#stand) throw new Error("This frame is not part of a stand.");
    const edit = await save("split", { id: this.#stand.id, ref: this.#ref }, "split a stand");
    if (!edit || !this.isOpen) return;
    toast("Split. This frame begins the new stand.");
    await this.#loadInfo();
  }

  #makeCommands() {
    const verdicts = verdictCommands({
      stands: () => (this.#stand ? [this.#stand] : []),
      none: "This frame is not part of a stand. Press A to add one.",
      shown: () => [...this.#shown.values()],
      decided: () => this.#stand?.id === this.#followed && this.#queue?.decided(),
    });
    const movePatch = (columns, rows) => {
      this.#grid.step(columns, rows);
      this.#stage.centreOn(this.#grid.centre);
    };
    const nextSpecies = () => {
      const names = speciesNames();
      return this.#chooseSpecies(names[(names.indexOf(this.#species) + 1) % names.length]);
    };
    return [
      { key: "Escape", label: "Close the frame", button: "Back", run: () => this.close() },
      {
        key: "ArrowLeft",
        label: "Step along the route",
        button: "Before",
        run: (isHeld) => this.#step("previous", isHeld),
      },
      {
        key: "ArrowRight",
        label: "Step along the route",
        button: "After",
        run: (isHeld) => this.#step("next", isHeld),
      },
      { key: "ArrowUp", label: "Previous or next stand", run: () => this.#queue?.step(-1) },
      { key: "ArrowDown", label: "Previous or next stand", run: () => this.#queue?.step(1) },
      ...verdicts,
      { key: "b", label: "Draw a box round a plant", button: "Box", run: () => this.#beginBox("plant") },
      {
        key: "t",
        label: "Mark a region as not the plant",
        button: "Not this",
        run: () => this.#beginBox("not_this"),
      },
      { key: "e", label: "Edit a box", run: () => this.#boxes.editNext() },
      {
        key: "h",
        label: "Show where the model looked",
        button: "Heat",
        run: () => this.#heat.toggle(this.#ref, this.#species),
      },
      {
        key: "g",
        label: "Hide or show the patch scores",
        run: () => this.#grid.node.classList.toggle("bare"),
      },
      { key: "w", label: "Show the next species' scores", run: nextSpecies },
      ...this.#stage.commands(() => this.#grid.centre),
      ...arrows("Shift+", "Choose a patch; pan when zoomed", movePatch),
      { key: "a", label: "Add a stand in this frame", button: "Add stand", run: () => this.#addStand() },
      { key: "k", label: "Split the stand at this frame", button: "Split", run: () => this.#split() },
      { key: "l", label: "Label the patch, and find more like it", run: () => this.#findAlike() },
      UNDO,
    ];
  }
}
