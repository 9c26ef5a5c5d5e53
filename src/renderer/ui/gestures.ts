// No click or key may land on a control other than the one its gesture began on. A gesture is a double click,
// a key that is held down, or Enter pressed twice. This module watches the whole page, so every control is covered.

/** Presses that follow each other within this time are one gesture. It is the usual double-click time. */
const GESTURE_MS = 500;
const CONTROLS = 'button, a[href], summary, label, input[type=checkbox], [role=menuitem], [role=option]';

interface Click {
  x: number;
  y: number;
  control: Element | undefined;
  /** The control's name at the first press, so that Start turning into Stop counts as a new control. */
  name: string | undefined;
  /** Whether further clicks of this gesture are dropped. */
  spent: boolean;
}

let click: Click | undefined;
let earlierClick: Click | undefined;
let clickTimer: number | undefined;
/** Whether the gesture's first click has been made and it may still have another. */
let awaitingClicks = false;

/** Lies under the pointer for the rest of a spent gesture, and takes its further presses. */
const shield = Object.assign(document.createElement('div'), { className: 'click-shield' });

const controlOf = (target: unknown) => (target instanceof Element && target.closest(CONTROLS)) || undefined;

/** Only a button's words count as its name, since figures and a row's text change as they are watched. */
const nameOf = (control: Element | undefined) =>
  control?.matches('.button, .icon-button')
    ? (control.ariaLabel ?? control.textContent).replace(/[\d,]+/g, '')
    : undefined;

const isAimedAt = ({ control, name }: Click, target: unknown) =>
  controlOf(target) === control && nameOf(control) === name;

/** Drops the remaining clicks of the gesture under way. An action that must not run twice calls this. */
export function dropFurtherClicks(): void {
  if (!click || !awaitingClicks) return;
  click.spent = true;
  pageChanges.disconnect();
  Object.assign(shield.style, { left: `${click.x}px`, top: `${click.y}px` });
  document.body.append(shield);
}

const pageChanges = new MutationObserver(() => {
  if (!click) return;
  const under = document.elementFromPoint(click.x, click.y);
  if (!isAimedAt(click, under) || under?.matches('.backdrop')) dropFurtherClicks();
});

function stopAwaitingClicks(): void {
  awaitingClicks = false;
  pageChanges.disconnect();
  shield.remove();
}

function awaitFurtherClicks(): void {
  awaitingClicks = true;
  clearTimeout(clickTimer);
  clickTimer = window.setTimeout(stopAwaitingClicks, GESTURE_MS);
}

function drop(event: Event): void {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function onPointerDown(event: PointerEvent): void {
  stopAwaitingClicks();
  keystroke = undefined;
  earlierClick = click;
  const control = controlOf(event.target);
  click = { x: event.clientX, y: event.clientY, control, name: nameOf(control), spent: false };
}

function onClick(event: MouseEvent): void {
  // A click that comes from the keyboard, or that a label passes on to its field, is no press of the pointer.
  if (!click || event.detail === 0 || awaitingClicks) return;
  // The system counts clicks by the user's own double-click time, which may be longer than ours.
  if (event.detail > 1 && earlierClick) click = earlierClick;
  const control = controlOf(event.target);
  if (control && (click.spent || !isAimedAt(click, control))) drop(event);
  else {
    awaitFurtherClicks();
    pageChanges.observe(document.body, {
      subtree: true,
      childList: true,
      characterData: true,
      attributes: true,
    });
  }
}

let keystroke: { key: string; at: number; target: unknown } | undefined;

function onKeyDown(event: KeyboardEvent): void {
  const { key, target, repeat, timeStamp: at } = event;
  const before = keystroke?.key === key ? keystroke : undefined;
  const onButton = target instanceof HTMLButtonElement;
  if (key !== 'Enter' && key !== 'Escape' && !(key === ' ' && onButton)) keystroke = undefined;
  else if (before && repeat && (onButton || key === 'Escape' || target !== before.target)) drop(event);
  else if (before && key !== 'Escape' && onButton && at - before.at < GESTURE_MS && target !== before.target)
    drop(event);
  else keystroke = { key, at, target };
}

/** Starts watching. It must run before any other listener is added to the window. */
export function guardGestures(): void {
  const first = { capture: true };
  for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'dblclick']) {
    window.addEventListener(
      type,
      (event) => {
        if (event.target !== shield) return;
        drop(event);
        awaitFurtherClicks();
      },
      first,
    );
  }
  window.addEventListener('pointerdown', onPointerDown, first);
  window.addEventListener('click', onClick, first);
  window.addEventListener('keydown', onKeyDown, first);
}
