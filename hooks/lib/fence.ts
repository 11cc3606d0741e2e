import { sanitizeText } from './text.ts'

/** Escapes the tags with which `text` could close the enclosing nowband fence or the host's `system-reminder`. */
function escapeFenceTags(text: string): string {
  return sanitizeText(text).replace(/<(?=\s*\/?\s*(?:nowband|system-reminder))/gi, '‹')
}

/** Wraps `text` in a `<nowband-name>` element. Returns '' if `text` is empty. */
export function wrapInFence(name: string, text: string): string {
  return text && `<nowband-${name}>\n${escapeFenceTags(text)}\n</nowband-${name}>`
}
