// `claude plugin validate` type-checks against ES2023, whatever tsconfig.json or a `lib` reference says.
// Declare here each newer built-in that hooks/ uses. Claude Code 2.1.333 and Node 26 have all of these.
interface String {
  toWellFormed(): string
}
interface Uint8Array {
  toHex(): string
}
interface Uint8ArrayConstructor {
  fromBase64(base64: string): Uint8Array<ArrayBuffer>
}
interface MapConstructor {
  groupBy<K, T>(items: Iterable<T>, getKey: (item: T, index: number) => K): Map<K, T[]>
}
interface Map<K, V> {
  getOrInsert(key: K, defaultValue: V): V
  getOrInsertComputed(key: K, computeValue: (key: K) => V): V
}
interface WeakMap<K, V> {
  getOrInsert(key: K, defaultValue: V): V
  getOrInsertComputed(key: K, computeValue: (key: K) => V): V
}
interface ReadonlySet<T> {
  isDisjointFrom(other: ReadonlySet<T>): boolean
}
interface Set<T> {
  difference(other: ReadonlySet<T>): Set<T>
  isDisjointFrom(other: ReadonlySet<T>): boolean
  union(other: ReadonlySet<T>): Set<T>
}
interface RegExpConstructor {
  escape(text: string): string
}
