export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Returns undefined if `json` is invalid or its value is not an object. */
export function parseJsonObject(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json.trim())
    return isObject(value) ? value : undefined
  } catch {
    return undefined
  }
}

/** Unlike `record[key]`, returns undefined for an inherited key such as `constructor`. */
export function getOwnValue<T>(record: Record<string, T> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined
}
