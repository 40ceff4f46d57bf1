// The queue as this tab has it: every stand's status, and the cards of those that have been near the screen.

import { latestOnly, read } from "../core/state.js";

export class Queue {
  filters = {};
  status = "unreviewed";
  counts = {};
  #statuses = new Map();
  #cards = new Map();
  #asked = new Map();

  /** `listed()` is called when the list has been read, and `carded(ids)` when cards have changed. */
  constructor({ listed, carded }) {
    this.carded = carded;
    this.load = latestOnly(
      () => read("queue", this.filters),
      ({ ids, statuses }) => {
        this.#statuses = new Map(ids.map((id, index) => [id, statuses[index]]));
        this.counts = { all: ids.length, unreviewed: 0, confirmed: 0, unsure: 0, rejected: 0 };
        for (const status of statuses) this.counts[status] += 1;
        this.#asked.clear();
        listed();
      },
    );
  }

  card = (id) => this.#cards.get(id);
  has = (id) => this.#statuses.has(id);
  statusOf = (id) => this.#statuses.get(id);
  passes = (id) => this.status === "all" || this.statusOf(id) === this.status;

  /** The ids that pass the filters, after those of `head` that still exist. */
  list(head = []) {
    return [...new Set([...head.filter(this.has), ...[...this.#statuses.keys()].filter(this.passes)])];
  }

  /** Each card is asked for once after each reading of the list. */
  loadCards(ids) {
    const wanted = ids.filter((id) => !this.#asked.has(id));
    const loading = wanted.length > 0 && this.#readCards(wanted);
    for (const id of wanted) this.#asked.set(id, loading);
    return Promise.all(ids.map((id) => this.#asked.get(id)));
  }

  async #readCards(ids) {
    const before = new Map(ids.map((id) => [id, this.card(id)]));
    try {
      const cards = await read("stands", { id: ids });
      // A verdict given meanwhile is newer than this answer.
      this.update(cards.filter(({ id }) => this.card(id) === before.get(id)));
    } catch (error) {
      for (const id of ids) this.#asked.delete(id);
      throw error;
    }
  }

  update(cards) {
    const changed = cards.filter((card) => JSON.stringify(card) !== JSON.stringify(this.card(card.id)));
    for (const card of changed) {
      this.#cards.set(card.id, card);
      if (!this.has(card.id)) continue;
      this.counts[this.statusOf(card.id)] -= 1;
      this.counts[card.status] += 1;
      this.#statuses.set(card.id, card.status);
    }
    if (changed.length) this.carded(changed.map(({ id }) => id));
  }
}
