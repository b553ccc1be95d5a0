import { boxAround } from "../common/camera.js";
import { byId, setText } from "../common/dom.js";
import { MapView } from "../common/map_view.js";
import { AnnotatedBackdrop } from "./annotated_backdrop.js";
import { showLegend } from "./belief_layer.js";

/** @import { MapPicture } from "../common/messages.js" */
/** @import { Painter } from "../common/painter.js" */

/** One of the two maps, with its caption and legend. */
class Pane {
  /** What the picture is of, so that it is fetched only when that changes. */
  subject = "";
  /** @type {AnnotatedBackdrop | undefined} */
  backdrop;
  #id;

  /**
   * @param {string} id
   * @param {(painter: Painter) => void} paint
   */
  constructor(id, paint) {
    this.#id = id;
    this.view = new MapView(byId(id), paint);
  }

  /** @type {(subject: string, caption: string, picture?: MapPicture) => void} */
  set(subject, caption, picture) {
    this.subject = subject;
    this.backdrop = picture && new AnnotatedBackdrop(picture);
    setText(byId(`${this.#id}-caption`), caption);
    showLegend(byId(`${this.#id}-legend`), this.backdrop?.legend ?? []);
  }
}

/** The present map, and another beside it, under one camera. */
export class MapPanes {
  /** @param {(painter: Painter) => void} paint Draws on top of both. */
  constructor(paint) {
    this.present = new Pane("present-map", paint);
    this.other = new Pane("other-map", paint);
    this.views = [this.present.view, this.other.view];
    this.present.view.link(this.other.view);
  }

  /** Empties both, for a map in another frame. */
  clear() {
    for (const pane of [this.present, this.other]) this.show(pane, "", "");
    this.present.view.showAll();
  }

  /** @type {(pane: Pane, subject: string, caption: string, picture?: MapPicture) => void} */
  show(pane, subject, caption, picture) {
    pane.set(subject, caption, picture);
    const panes = [this.present, this.other];
    const home = boxAround(
      panes
        .flatMap(({ backdrop }) => backdrop?.bounds ?? [])
        .flatMap(({ left, bottom, right, top }) => [
          { x_m: left, y_m: bottom },
          { x_m: right, y_m: top },
        ]),
    );
    for (const { view, backdrop } of panes) view.replaceBackdrop(backdrop, home);
  }
}
