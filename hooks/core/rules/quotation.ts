/** Ignores wrapping, and Markdown's emphasis. */
const normalizeQuotation = (text: string): string => text.normalize().replace(/[\s*_`\p{Cf}]+/gu, '')

/** Returns the 1-based line of `text` on which `quotation` starts, or 0 if `text` does not contain it. */
export function findQuotationLine(text: string, quotation: string): number {
  const lines = text.split('\n').map(normalizeQuotation)
  const expected = normalizeQuotation(quotation)
  let offset = expected ? lines.join('').indexOf(expected) : -1
  if (offset < 0) return 0
  return (
    lines.findIndex(line => {
      offset -= line.length
      return offset < 0
    }) + 1
  )
}
