import { type IPty, spawn } from '@lydell/node-pty'
import xterm from '@xterm/headless'
import type { LaunchOptions } from './claude.ts'
import { waitUntil } from './wait.ts'

export const KEYS = {
  enter: '\r',
  escape: '\x1b',
  tab: '\t',
  ctrlX: '\x18',
  ctrlU: '\x15',
  up: '\x1b[A',
  down: '\x1b[B',
}
const BUTTON_LABELS = { h: 'Handoff', c: 'Put /clear', s: 'Skip', x: 'Cancel', f: 'Fresh start' }

/** Claude Code in a real pty, drawn by a terminal emulator. */
export class Terminal {
  readonly emulator: xterm.Terminal
  private pty: IPty
  private exited: Promise<void>
  private isRunning = true

  constructor({ binary, args, cwd, env }: LaunchOptions, cols: number, rows: number) {
    this.emulator = new xterm.Terminal({ cols, rows, allowProposedApi: true })
    this.pty = spawn(binary, args, { cwd, env, cols, rows })
    this.pty.onData(data => this.emulator.write(data))
    this.emulator.onData(data => this.isRunning && this.pty.write(data))
    this.exited = new Promise(resolve =>
      this.pty.onExit(() => {
        this.isRunning = false
        resolve()
      }),
    )
  }

  get screen(): string {
    const buffer = this.emulator.buffer.active
    const readLine = (row: number) =>
      buffer
        .getLine(buffer.baseY + row)
        ?.translateToString(true)
        .trimEnd() ?? ''
    return Array.from({ length: this.emulator.rows }, (_, row) => readLine(row))
      .join('\n')
      .trimEnd()
  }

  /** The text between the last two horizontal rules on the screen. */
  private get promptBox(): string {
    return this.screen.split(/^─{8}.*$/m).at(-2) ?? ''
  }

  /** The screen's text, followed by its highlighted text. */
  private get renderedState(): string {
    return `${this.screen}\n${this.highlightedText}`
  }

  private get highlightedText(): string {
    const buffer = this.emulator.buffer.active
    const getRowCells = (row: number) =>
      Array.from({ length: this.emulator.cols }, (_, column) => buffer.getLine(buffer.baseY + row)?.getCell(column))
    const allCells = Array.from({ length: this.emulator.rows }, (_, row) => getRowCells(row)).flat()
    return allCells.map(cell => (cell?.isInverse() ? cell.getChars() : '')).join('')
  }

  async waitForScreen(expected: string | RegExp): Promise<void> {
    await waitUntil(
      () => this.isOnScreen(expected),
      () => `${expected} on:\n${this.screen}`,
    )
  }

  /** Resolves as soon as `text` is drawn, whereas `waitForScreen` polls. */
  waitForDraw(text: string): Promise<void> {
    return new Promise(resolve => {
      const listener = this.emulator.onWriteParsed(() => {
        if (!this.isOnScreen(text)) return
        listener.dispose()
        resolve()
      })
    })
  }

  type(key: string, echo: string): Promise<void> {
    this.pty.write(key)
    return this.waitForDraw(echo)
  }

  /** Waits until the prompt box contains `text`. */
  async waitForPromptText(text: string): Promise<void> {
    await waitUntil(
      () => this.promptBox.includes(text),
      () => `${text} in the prompt box of:\n${this.screen}`,
    )
  }

  async waitForAbsence(unexpected: string | RegExp): Promise<void> {
    await waitUntil(
      () => !this.isOnScreen(unexpected),
      () => `no ${unexpected} on:\n${this.screen}`,
    )
  }

  /**
   * Presses `keys`, and waits for the screen to change after each, because keys that arrive together are read as a
   * paste.
   */
  async press(...keys: string[]): Promise<void> {
    for (const key of keys) {
      const previousState = this.renderedState
      this.pty.write(key)
      await waitUntil(
        () => this.renderedState !== previousState,
        () => `${JSON.stringify(key)} to change:\n${this.screen}`,
      )
    }
  }

  /** Rewinds `promptCount` prompts, and clears `expectedPrompt`, which the host puts back in the prompt box. */
  async rewind(promptCount: number, expectedPrompt: string): Promise<void> {
    await this.submit('/rewind')
    await this.waitForScreen('(current)')
    await this.press(...Array(promptCount).fill(KEYS.up), KEYS.enter)
    await this.waitForScreen('Restore conversation')
    await this.press(KEYS.enter)
    await this.waitForPromptText(expectedPrompt)
    await this.clearPrompt()
  }

  async clearPrompt(): Promise<void> {
    this.pty.write(KEYS.ctrlU)
    await waitUntil(
      () => /^\s*❯\s*(?:Try ".*|Press up .*)?\s*$/.test(this.promptBox),
      () => this.screen,
    )
  }

  /**
   * Presses `key` with exponential backoff until `expected` is on the screen. A dialog ignores Enter until input
   * has been idle, and does not show when that is.
   */
  async confirm(expected: string | RegExp, key = KEYS.enter): Promise<void> {
    let [retryDelayMs, pressedAtMs] = [250, Date.now()]
    await waitUntil(
      () => {
        if (this.isOnScreen(expected)) return true
        if (Date.now() - pressedAtMs < retryDelayMs) return false
        ;[retryDelayMs, pressedAtMs] = [retryDelayMs * 2, Date.now()]
        this.pty.write(key)
        return false
      },
      () => `${expected} on:\n${this.screen}`,
    )
  }

  /** Waits until the prompt box receives input. A dialog briefly captures keys after it closes. */
  async waitForPromptFocus(): Promise<void> {
    await this.confirm(/^❯\s§/m, '§')
    await this.clearPrompt()
  }

  /** Types `text` and presses Enter. */
  async submit(text: string): Promise<void> {
    const removeWhitespace = (screen: string) => screen.replace(/\s/g, '')
    this.pty.write(text)
    // On a busy machine, an Enter that arrives with the text is read as part of a paste.
    await waitUntil(
      () => removeWhitespace(this.promptBox).includes(removeWhitespace(text)),
      () => this.screen,
    )
    this.pty.write(KEYS.enter)
    await waitUntil(
      () => !removeWhitespace(this.promptBox).includes(removeWhitespace(text)),
      () => this.screen,
    )
  }

  /**
   * Accepts a suggestion with Tab, then Enter. Tab changes only the text's brightness, so this waits for the caret
   * to move.
   */
  async acceptSuggestion(): Promise<void> {
    this.pty.write(KEYS.tab)
    await waitUntil(
      () => this.emulator.buffer.active.cursorX > 2,
      () => this.screen,
    )
    this.pty.write(KEYS.enter)
  }

  /** Presses a button of the band by its hotkey. */
  async pressButton(hotkey: keyof typeof BUTTON_LABELS): Promise<void> {
    await this.waitForScreen(`[ ${BUTTON_LABELS[hotkey]}`)
    this.pty.write(KEYS.ctrlX + KEYS.tab)
    await waitUntil(
      () => this.highlightedText.includes('[ '),
      () => `the band to receive focus on:\n${this.screen}`,
    )
    await this.press(hotkey)
  }

  async end(): Promise<void> {
    this.pty.kill('SIGTERM')
    await this.exited
  }

  async kill(): Promise<void> {
    if (this.isRunning) this.pty.kill('SIGKILL')
    await this.exited
  }

  private isOnScreen(expected: string | RegExp): boolean {
    return typeof expected === 'string' ? this.screen.includes(expected) : expected.test(this.screen)
  }
}
